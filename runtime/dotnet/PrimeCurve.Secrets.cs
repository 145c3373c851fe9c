using System;
using System.Runtime.CompilerServices;
using System.Security.Cryptography;

namespace Limbsmith
{
    // Multiplies points by a secret scalar.
    //
    // An odd scalar below 2^L is the sum of +-2^i over every i < L: the sign is + where bit i + 1 is set, and at the
    // top. So no digit is ever zero, and a table needs only the entries whose highest sign is +.
    internal abstract unsafe partial class PrimeCurve
    {
        // How much stack is cleared after an operation, for each limb of a number.
        private const int StackBytesPerLimb = 2048;

        private enum Turn { First, Middle, Last }

        protected abstract Limbs Comb { get; }

        // These read every entry, unless the build has direct lookups.
        protected abstract void CombLookup(Limbs entry, Limbs table, uint index);
        protected virtual void WindowLookup(Limbs entry, Limbs table, uint index) => throw Ring.Absent();

        /// <summary>The public point of a private key, or null unless that is between 1 and n - 1.</summary>
        internal ulong[] PublicPoint(ReadOnlySpan<byte> privateKey)
        {
            int length = own + 2 * scalarLimbs;
#if STACKALLOC
            ulong* memory = stackalloc ulong[length];
#else
            fixed (ulong* memory = new ulong[length])
#endif
            try
            {
                Limbs work = new Limbs(memory, length), scalar = work + own;
                if (!ReadScalar(work, scalar, privateKey)) return null;
                MultiplyBase(work, scalar, scalar + scalarLimbs);
                return KeepPoint(work);
            }
            finally
            {
                Forget(memory, length);
            }
        }

        /// <summary>The peer's point is in <c>encoded</c>, or if that is empty in the two coordinates.</summary>
        internal void Agree(
            ReadOnlySpan<byte> privateKey,
            ReadOnlySpan<byte> encoded,
            ReadOnlySpan<byte> peerX,
            ReadOnlySpan<byte> peerY,
            Span<byte> secret)
        {
            int length = own + 2 * scalarLimbs + (jacobian << (plan.Window - 1));
#if STACKALLOC
            ulong* memory = stackalloc ulong[length];
#else
            fixed (ulong* memory = new ulong[length])
#endif
            try
            {
                Limbs work = new Limbs(memory, length), scalar = work + own, signs = scalar + scalarLimbs;
                if (!(encoded.IsEmpty ? ReadPoint(work, peerX, peerY) : ReadEncodedPoint(work, encoded)))
                {
                    throw Domain.InvalidPoint();
                }
                if (!ReadScalar(work, scalar, privateKey)) throw Domain.InvalidPrivateKey();
                Multiply(work, scalar, signs, signs + scalarLimbs);
                Field.ModMul(work + u, work + u, XOut);
                (work + u).Encode(secret.Slice(0, Field.Bytes));
            }
            finally
            {
                Forget(memory, length);
            }
        }

        /// <summary>Clears a workspace, and then the stack where the kernels that used it kept their words.</summary>
        private void Forget(ulong* workspace, int length)
        {
            CryptographicOperations.ZeroMemory(new Span<byte>(workspace, length * sizeof(ulong)));
            ClearStack(StackBytesPerLimb * scalarLimbs);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        private static void ClearStack(int bytes)
        {
            byte* area = stackalloc byte[bytes];
            CryptographicOperations.ZeroMemory(new Span<byte>(area, bytes));
        }

        // (U, V) = scalar * (U, V), both affine, by fixed windows of w bits. Until the last window the sum is a
        // multiple between 2^w and n - 2^w, so it is no entry and no entry's opposite.
        private void Multiply(Limbs work, Limbs scalar, Limbs signs, Limbs table)
        {
            int width = plan.Window, entries = 1 << (width - 1), windows = (Order.Bits + width - 1) / width;
            OddMultiples(work, table, entries, table + entries * affine);
            uint odd = Recode(scalar, signs, windows * width);
            Turn turn = Turn.First;
            for (int window = windows - 1; window >= 0; window--, turn = Turn.Middle)
            {
                for (int i = 0; i < width && turn != Turn.First; i++) Double(work);
                WindowLookup(work + u, table, Digit(signs, window * width, 1, width, out uint negative));
                Accumulate(work, negative ^ odd, window > 0 ? turn : Turn.Last);
            }
        }

        // Prepares the slots, and sets the affine (U, V) = scalar * G by Lim and Lee's comb. The generator has checked,
        // for this shape and this n, that no sum before the last addition is its entry or the opposite, in the order
        // that is taken here.
        private void MultiplyBase(Limbs work, Limbs scalar, Limbs signs)
        {
            int teeth = plan.CombTeeth, span = plan.CombSpan, columns = (Order.Bits + teeth - 1) / teeth;
            int lastBlock = (columns - 1) / span, tableLimbs = affine << (teeth - 1);
#if LOCAL_TABLES
            Limbs comb = Comb;
#endif
            Prepare(work);
            uint odd = Recode(scalar, signs, columns * teeth);
            Turn turn = Turn.First;
            for (int offset = span - 1; offset >= 0; offset--)
            {
                for (int block = lastBlock; block >= 0; block--)
                {
                    int column = block * span + offset;
                    if (column >= columns) continue;
                    uint index = Digit(signs, column, columns, teeth, out uint negative);
#if LOCAL_TABLES
                    CombLookup(work + u, comb + block * tableLimbs, index);
#else
                    CombLookup(work + u, Comb + block * tableLimbs, index);
#endif
                    Accumulate(work, negative ^ odd, column > 0 ? turn : Turn.Last);
                    turn = Turn.Middle;
                }
                if (offset > 0) Double(work);
            }
        }

        // Returns 1 for an odd scalar. For an even one it takes n - scalar, and every sign must then be turned.
        private uint Recode(Limbs scalar, Limbs signs, int length)
        {
            uint odd = scalar.Bit(0);
            Order.Sub(signs, Order.Modulus, scalar);
            Order.Select(signs, signs, scalar, odd);
            signs[Order.Count] = 0;
            signs[length / Limbs.Bits] |= 1UL << (length % Limbs.Bits);
            return odd;
        }

        /// <summary>The table index for the signs at first, first + stride and so on.</summary>
        private static uint Digit(Limbs signs, int first, int stride, int width, out uint negative)
        {
            int position = first + 1 + (width - 1) * stride;
            uint index = 0, turned = signs.Bit(position) ^ 1;
            for (position -= stride; position > first; position -= stride)
            {
                index = index << 1 | (signs.Bit(position) ^ turned);
            }
            negative = turned;
            return index;
        }

        // Adds or subtracts the entry in (U, V). The last sum cannot be its entry's opposite, since the scalar is no
        // multiple of n, but it can be the entry. Adding then gives Z = 0, and the double is taken instead.
        private void Accumulate(Limbs work, uint positive, Turn turn)
        {
            // No point of odd order has y = 0, so p - y is reduced.
            Field.Sub(work + t0, Field.Modulus, work + v);
            Field.Select(work + v, work + t0, work + v, positive);
            if (turn == Turn.First)
            {
                Start(work);
                return;
            }
            Limbs twice = work + scratch;
            if (turn == Turn.Last)
            {
                twice.Load(work, jacobian);
                Double(work);
                twice.Swap(work, jacobian);
            }
            Align(work);
            Add(work);
            if (turn != Turn.Last) return;
            uint differed = Field.IsNonzero(work + z, work + t0);
            for (int at = 0; at < jacobian; at += count) Field.Select(work + at, twice + at, work + at, differed);
            Normalize(work);
        }
    }
}
