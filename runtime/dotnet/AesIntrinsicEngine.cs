#if NET
using System;
using System.Buffers.Binary;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using System.Security.Cryptography;
using X86 = System.Runtime.Intrinsics.X86;

namespace Limbsmith
{
    /// <summary>
    /// AES by the processor's own instructions. Counter mode skips two rounds: what the counter's last byte changes in
    /// the state after them depends only on that byte and on bytes 0, 5 and 10, so it comes from a table. The counter
    /// is not secret, and nothing else indexes the table.
    /// </summary>
    internal sealed partial class AesIntrinsicEngine : BlockEngine
    {
        const int MostKeys = 15, Entries = 256;
        // A carry out of the counter's last five bytes makes the table stale.
        const int UntabledBits = 40;

        Vector128<byte>[] table;
        Counter tabled;
        bool isFilled;

        internal AesIntrinsicEngine() : base(stateWords: 8 + 2 * 4 * MostKeys, keysAt: 8)
        {
        }

        internal static bool IsSupported => X86.Aes.IsSupported;

        Span<Vector128<byte>> Keys => MemoryMarshal.Cast<uint, Vector128<byte>>(RoundKeys).Slice(0, Rounds + 1);

        Span<Vector128<byte>> InverseKeys =>
            MemoryMarshal.Cast<uint, Vector128<byte>>(RoundKeys).Slice(MostKeys, Rounds + 1);

        // With four equal columns, ShiftRows changes nothing.
        protected override void Substitute() =>
            State[0] = X86.Aes.EncryptLast(Vector128.Create(State[0]).AsByte(), default).AsUInt32().ToScalar();

        internal override void Arrange()
        {
            Span<Vector128<byte>> inverse = InverseKeys;
            Keys.CopyTo(inverse);
            inverse.Reverse();
            for (int round = 1; round < Rounds; round++)
                inverse[round] = X86.Aes.InverseMixColumns(inverse[round]);
        }

        internal override void PrepareCounters() => table = NewSecret<Vector128<byte>>(Entries);

        internal override void Encrypt(ReadOnlySpan<byte> input, Span<byte> output) =>
            EncryptBlocks(Keys, Blocks(input), Blocks(output));

        internal override void Decrypt(ReadOnlySpan<byte> input, Span<byte> output) =>
            DecryptBlocks(InverseKeys, Blocks(input), Blocks(output));

        internal override void EncryptChained(ReadOnlySpan<byte> input, Span<byte> output, Span<byte> chain)
        {
            ChainBlocks(Keys, Blocks(input), Blocks(output), Blocks(chain)[0]);
            if (!output.IsEmpty)
                output.Slice(output.Length - Block).CopyTo(chain);
        }

        internal override void XorCounters(Counter counter, ReadOnlySpan<byte> input, Span<byte> output)
        {
            // A short message does not repay the filling of the table.
            if (!IsTabled(counter) && input.Length < 32 * Block)
            {
                base.XorCounters(counter, input, output);
                return;
            }
            ReadOnlySpan<Vector128<byte>> keys = Keys, source = Blocks(input);
            Span<Vector128<byte>> destination = Blocks(output);
            for (int done = 0, count; done < source.Length; done += count)
            {
                int lastByte = (int)(counter.Low % Entries);
                Vector128<byte> start = Vector128.Create(
                    BinaryPrimitives.ReverseEndianness(counter.High),
                    BinaryPrimitives.ReverseEndianness(counter.Low - (ulong)lastByte)).AsByte();
                if (!IsTabled(counter))
                    Fill(counter, start);
                count = Math.Min(source.Length - done, Entries - lastByte);
                CountBlocks(
                    keys, source.Slice(done, count), destination.Slice(done, count), table.AsSpan(lastByte, count),
                    AfterTwoRounds(keys, start));
                counter = counter.Plus((ulong)count);
            }
        }

        bool IsTabled(Counter counter) =>
            isFilled && counter.High == tabled.High && (counter.Low ^ tabled.Low) >> UntabledBits == 0;

        void Fill(Counter counter, Vector128<byte> block)
        {
            ReadOnlySpan<Vector128<byte>> keys = Keys;
            Vector128<byte> first = AfterTwoRounds(keys, block), step = Vector128<byte>.Zero.WithElement(15, (byte)1);
            foreach (ref Vector128<byte> entry in table.AsSpan())
            {
                entry = AfterTwoRounds(keys, block) ^ first;
                block += step;
            }
            tabled = counter;
            isFilled = true;
        }

        static Vector128<byte> AfterTwoRounds(ReadOnlySpan<Vector128<byte>> keys, Vector128<byte> block) =>
            X86.Aes.Encrypt(X86.Aes.Encrypt(block ^ keys[0], keys[1]), keys[2]);

        static ReadOnlySpan<Vector128<byte>> Blocks(ReadOnlySpan<byte> bytes) =>
            MemoryMarshal.Cast<byte, Vector128<byte>>(bytes);

        static Span<Vector128<byte>> Blocks(Span<byte> bytes) => MemoryMarshal.Cast<byte, Vector128<byte>>(bytes);

        public override void Dispose()
        {
            CryptographicOperations.ZeroMemory(MemoryMarshal.AsBytes(table.AsSpan()));
            base.Dispose();
        }
    }
}
#endif
