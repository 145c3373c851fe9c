#if NET
using System;
using System.Buffers.Binary;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using X86 = System.Runtime.Intrinsics.X86;

namespace Limbsmith
{
    /// <summary>Camellia by the processor's AES instructions. No branch or address depends on a secret.</summary>
    internal sealed partial class CamelliaIntrinsicEngine : BlockEngine
    {
        const int MostSubkeys = 34, GroupRounds = 6;

        internal CamelliaIntrinsicEngine() : base(stateWords: 8 + 2 * 2 * MostSubkeys, keysAt: 8)
        {
        }

        internal static bool IsSupported => X86.Aes.IsSupported && X86.Ssse3.IsSupported;

        Span<ulong> Keys => Schedule(0);

        Span<ulong> InverseKeys => Schedule(MostSubkeys);

        Span<ulong> Schedule(int start) =>
            MemoryMarshal.Cast<uint, ulong>(RoundKeys).Slice(start, Rounds + Rounds / 3 + 2);

        protected override void Substitute()
        {
            Span<ulong> bytes = MemoryMarshal.Cast<uint, ulong>(State.AsSpan());
            bytes[0] = Half(S1(Vector(bytes[0])));
        }

        /// <summary>Decryption reads the subkeys backwards, but each pair that whitens keeps its order.</summary>
        internal override void Arrange()
        {
            Span<ulong> inverse = InverseKeys;
            Keys.CopyTo(inverse);
            inverse.Reverse();
            inverse.Slice(0, 2).Reverse();
            inverse.Slice(inverse.Length - 2).Reverse();
        }

        internal override void Encrypt(ReadOnlySpan<byte> input, Span<byte> output) => Run(Keys, input, output);

        internal override void Decrypt(ReadOnlySpan<byte> input, Span<byte> output) => Run(InverseKeys, input, output);

        static void Run(ReadOnlySpan<ulong> keys, ReadOnlySpan<byte> input, Span<byte> output)
        {
            int wide = input.Length - input.Length % (Batch * Block);
            if (wide > 0)
            {
                RunBatches(
                    MemoryMarshal.AsBytes(keys), MemoryMarshal.Cast<byte, Vector128<byte>>(input.Slice(0, wide)),
                    MemoryMarshal.Cast<byte, Vector128<byte>>(output.Slice(0, wide)));
            }
            for (int at = wide; at < input.Length; at += Block)
                RunBlock(keys, Vector128.Create(input.Slice(at)).AsUInt64()).CopyTo(output.Slice(at));
        }

        [MethodImpl(MethodImplOptions.AggressiveOptimization)]
        static Vector128<byte> RunBlock(ReadOnlySpan<ulong> keys, Vector128<ulong> block)
        {
            Vector128<byte> left = Vector(block[0] ^ keys[0]), right = Vector(block[1] ^ keys[1]);
            for (int at = 2; ; at += 2)
            {
                for (int end = at + GroupRounds; at < end; at++)
                    (left, right) = (right ^ F(left ^ Vector(keys[at])), left);
                if (at + 2 == keys.Length)
                    return Vector128.Create(Half(right) ^ keys[at], Half(left) ^ keys[at + 1]).AsByte();
                left = Vector(LeftChanged(RightChanged(Half(left), keys[at]), keys[at]));
                right = Vector(RightChanged(LeftChanged(Half(right), keys[at + 1]), keys[at + 1]));
            }
        }

        // The two steps of FL, on halves that hold their first byte lowest.
        static ulong LeftChanged(ulong half, ulong key) => half ^ (half | key) >> 32;

        static ulong RightChanged(ulong half, ulong key)
        {
            uint rotated = BitOperations.RotateLeft(BinaryPrimitives.ReverseEndianness((uint)(half & key)), 1);
            return half ^ (ulong)BinaryPrimitives.ReverseEndianness(rotated) << 32;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        static Vector128<byte> Vector(ulong half) => Vector128.CreateScalar(half).AsByte();

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        static ulong Half(Vector128<byte> vector) => vector.AsUInt64().ToScalar();

        /// <summary>An affine map of each byte, given by the images of its low and its high four bits.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        static Vector128<byte> Mapped(Vector128<byte> x, Vector128<byte> low, Vector128<byte> high) =>
            X86.Ssse3.Shuffle(low, x & Vector128.Create((byte)0x0F))
            ^ X86.Ssse3.Shuffle(high, (x.AsUInt16() >>> 4).AsByte() & Vector128.Create((byte)0x0F));
    }
}
#endif
