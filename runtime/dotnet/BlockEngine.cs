using System;
using System.Buffers.Binary;
using System.Runtime.InteropServices;
using System.Security.Cryptography;

namespace Limbsmith
{
    /// <summary>
    /// A keyed block cipher and its modes, on whole blocks. Input and output have the same length, and either are the
    /// same memory or do not overlap.
    /// </summary>
    internal abstract partial class BlockEngine : IDisposable
    {
        internal const int Block = 16;
        // Modes work on this much at a time: a multiple of every engine's batch.
        const int Chunk = 32 * Block;
        const int RoundsAt = 4;

        /// <summary>Four words for Substitute, the number of rounds, and what the kernels make of the key.</summary>
        protected readonly uint[] State;
        readonly int keysAt;

        protected BlockEngine(int stateWords, int keysAt)
        {
            if (!BitConverter.IsLittleEndian)
                throw new PlatformNotSupportedException("The ciphers need a little-endian processor.");
            State = NewSecret<uint>(stateWords);
            this.keysAt = keysAt;
        }

        internal int Rounds
        {
            get { return (int)State[RoundsAt]; }
            set { State[RoundsAt] = (uint)value; }
        }

        /// <summary>Where the key schedule leaves the standard round keys.</summary>
        internal Span<uint> RoundKeys => new Span<uint>(State, keysAt, State.Length - keysAt);

        /// <summary>On .NET it is pinned, so that the collector leaves no copy behind.</summary>
        internal static T[] NewSecret<T>(int length) where T : struct
        {
#if NET
            return GC.AllocateArray<T>(length, pinned: true);
#else
            return new T[length];
#endif
        }

        /// <summary>Each byte through the S-box: the low four for AES, and all eight for Camellia.</summary>
        internal ulong Substituted(ulong bytes)
        {
            State[0] = (uint)bytes;
            State[1] = (uint)(bytes >> 32);
            Substitute();
            return State[0] | (ulong)State[1] << 32;
        }

        protected abstract void Substitute();

        /// <summary>Gives the round keys the form that the kernels read.</summary>
        internal virtual void Arrange()
        {
        }

        /// <summary>Allocates what XorCounters needs.</summary>
        internal virtual void PrepareCounters()
        {
        }

        internal abstract void Encrypt(ReadOnlySpan<byte> input, Span<byte> output);

        internal abstract void Decrypt(ReadOnlySpan<byte> input, Span<byte> output);

        /// <summary>CBC. The chain holds the last block of ciphertext, before and after.</summary>
        internal virtual void EncryptChained(ReadOnlySpan<byte> input, Span<byte> output, Span<byte> chain)
        {
            for (int at = 0; at < input.Length; at += Block)
            {
                Xor(input.Slice(at, Block), chain, chain);
                Encrypt(chain, chain);
                chain.CopyTo(output.Slice(at));
            }
        }

        void DecryptChained(ReadOnlySpan<byte> input, Span<byte> output, Span<byte> chain, Span<byte> temporary)
        {
            while (!input.IsEmpty)
            {
                int length = Math.Min(input.Length, Chunk);
                chain.CopyTo(temporary);
                input.Slice(0, length - Block).CopyTo(temporary.Slice(Block));
                input.Slice(length - Block, Block).CopyTo(chain);
                Span<byte> part = output.Slice(0, length);
                Decrypt(input.Slice(0, length), part);
                Xor(part, temporary, part);
                input = input.Slice(length);
                output = output.Slice(length);
            }
        }

        void XorCounters(Counter counter, ReadOnlySpan<byte> input, Span<byte> output, Span<byte> temporary)
        {
            Span<byte> used = temporary.Slice(0, Math.Min(input.Length, Chunk));
            while (!input.IsEmpty)
            {
                Span<byte> stream = temporary.Slice(0, Math.Min(input.Length, Chunk));
                Span<ulong> halves = MemoryMarshal.Cast<byte, ulong>(stream);
                for (int at = 0; at < halves.Length; at += 2)
                {
                    halves[at] = BinaryPrimitives.ReverseEndianness(counter.High);
                    halves[at + 1] = BinaryPrimitives.ReverseEndianness(counter.Low);
                    counter = counter.Plus(1);
                }
                Encrypt(stream, stream);
                Xor(input.Slice(0, stream.Length), stream, output);
                input = input.Slice(stream.Length);
                output = output.Slice(stream.Length);
            }
            CryptographicOperations.ZeroMemory(used);
        }

        static void Xor(ReadOnlySpan<byte> first, ReadOnlySpan<byte> second, Span<byte> output)
        {
            ReadOnlySpan<ulong> x = MemoryMarshal.Cast<byte, ulong>(first);
            ReadOnlySpan<ulong> y = MemoryMarshal.Cast<byte, ulong>(second);
            Span<ulong> sum = MemoryMarshal.Cast<byte, ulong>(output);
            for (int at = 0; at < x.Length; at++)
                sum[at] = x[at] ^ y[at];
        }

        public virtual void Dispose()
        {
            // The number of rounds stays, since it bounds the reads of a kernel that another thread is still in.
            Span<byte> bytes = MemoryMarshal.AsBytes(new Span<uint>(State));
            CryptographicOperations.ZeroMemory(bytes.Slice(0, 4 * RoundsAt));
            CryptographicOperations.ZeroMemory(bytes.Slice(4 * (RoundsAt + 1)));
        }
    }

    /// <summary>A counter block as a number of 128 bits, which wraps. It is not secret.</summary>
    internal struct Counter
    {
        internal ulong High, Low;

        internal Counter Plus(ulong blocks)
        {
            ulong low = Low + blocks;
            return new Counter { High = low < blocks ? High + 1 : High, Low = low };
        }
    }
}
