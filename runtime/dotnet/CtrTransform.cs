using System;
using System.Buffers.Binary;
using System.Security.Cryptography;

namespace Limbsmith
{
    /// <summary>
    /// Counter mode, which both encrypts and decrypts. The counter is big-endian and carries through all 128 bits.
    /// Never use one counter value twice with a key. An instance is for one thread at a time.
    /// </summary>
    public sealed class CtrTransform : ICryptoTransform
    {
        const int Block = BlockEngine.Block;

        readonly Counter first;
        // The key stream of the block before `next`, of which `used` bytes are spent.
        readonly byte[] stream = BlockEngine.NewSecret<byte>(Block);
        int used = Block;
        Counter next;
        BlockEngine engine;

        internal CtrTransform(BlockEngine engine, ReadOnlySpan<byte> counter)
        {
            this.engine = engine;
            engine.PrepareCounters();
            first.High = BinaryPrimitives.ReadUInt64BigEndian(counter);
            first.Low = BinaryPrimitives.ReadUInt64BigEndian(counter.Slice(Block / 2));
            next = first;
        }

        /// <summary>One byte: a stream may have any length.</summary>
        public int InputBlockSize => 1;

        /// <summary>One byte.</summary>
        public int OutputBlockSize => 1;

        /// <summary>Always true.</summary>
        public bool CanTransformMultipleBlocks => true;

        /// <summary>False: after a final block the key stream goes on, since to repeat it would be unsafe.</summary>
        public bool CanReuseTransform => false;

        /// <summary>Adds the next bytes of key stream to the input. The buffers may overlap.</summary>
        /// <exception cref="ArgumentException">The output is shorter than the input.</exception>
        public void Xor(ReadOnlySpan<byte> input, Span<byte> output)
        {
            CheckAlive();
            output = BlockModes.Fitted(output, input.Length);
            input = BlockModes.Untangled(input, output);
            int done = Spend(input, output);
            int whole = (input.Length - done) & -Block;
            if (whole > 0)
            {
                engine.XorCounters(next, input.Slice(done, whole), output.Slice(done, whole));
                next = next.Plus((ulong)(whole / Block));
                done += whole;
            }
            if (done < input.Length)
            {
                Refill();
                Spend(input.Slice(done), output.Slice(done));
            }
        }

        /// <summary>Moves to that many bytes from the start of the key stream.</summary>
        /// <exception cref="ArgumentOutOfRangeException">The offset is negative.</exception>
        public void Seek(long offset)
        {
            CheckAlive();
            if (offset < 0)
                throw new ArgumentOutOfRangeException(nameof(offset), "The offset is negative.");
            next = first.Plus((ulong)(offset / Block));
            used = Block;
            if (offset % Block != 0)
            {
                Refill();
                used = (int)(offset % Block);
            }
        }

        /// <summary>Xor, on parts of arrays.</summary>
        public int TransformBlock(
            byte[] inputBuffer, int inputOffset, int inputCount, byte[] outputBuffer, int outputOffset)
        {
            Span<byte> input = BlockModes.Part(inputBuffer, inputOffset, inputCount, nameof(inputBuffer));
            Xor(input, BlockModes.Part(outputBuffer, outputOffset, inputCount, nameof(outputBuffer)));
            return inputCount;
        }

        /// <summary>Xor, into a new array.</summary>
        public byte[] TransformFinalBlock(byte[] inputBuffer, int inputOffset, int inputCount)
        {
            Span<byte> input = BlockModes.Part(inputBuffer, inputOffset, inputCount, nameof(inputBuffer));
            var output = new byte[inputCount];
            Xor(input, output);
            return output;
        }

        /// <summary>Wipes the round keys, the caches and the key stream.</summary>
        public void Dispose()
        {
            engine?.Dispose();
            engine = null;
            CryptographicOperations.ZeroMemory(stream);
        }

        void CheckAlive()
        {
            if (engine == null)
                throw new ObjectDisposedException(nameof(CtrTransform));
        }

        int Spend(ReadOnlySpan<byte> input, Span<byte> output)
        {
            int count = Math.Min(input.Length, Block - used);
            for (int at = 0; at < count; at++)
                output[at] = (byte)(input[at] ^ stream[used + at]);
            used += count;
            return count;
        }

        void Refill()
        {
            Array.Clear(stream, 0, Block);
            engine.XorCounters(next, stream, stream);
            next = next.Plus(1);
            used = 0;
        }
    }
}
