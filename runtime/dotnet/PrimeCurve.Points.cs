using System;

namespace Limbsmith
{
    // Reads, validates and writes public keys. Everything here is public, so it may steer.
    internal abstract unsafe partial class PrimeCurve
    {
        // SEC 1, 2.3.3: a tag, then x, then y or nothing. A compressed point's tag ends in y's lowest bit.
        private const int UncompressedTag = 4, CompressedTag = 2;

        protected abstract byte[] RootChain { get; }
        protected virtual Limbs RootOfUnity => throw Ring.Absent();

        /// <summary>The point as a key holds it, or null unless it has order n.</summary>
        internal ulong[] Import(ReadOnlySpan<byte> plainX, ReadOnlySpan<byte> plainY)
        {
            fixed (ulong* memory = new ulong[own])
            {
                var work = new Limbs(memory, own);
                return ReadPoint(work, plainX, plainY) ? KeepPoint(work) : null;
            }
        }

        internal void Export(ulong[] point, Span<byte> plainX, Span<byte> plainY)
        {
            fixed (ulong* copy = (ulong[])point.Clone())
            {
                Limbs first = new Limbs(copy, affine), second = first + count;
                Field.ModMul(first, first, XOut);
                Field.ModMul(second, second, YOut);
                first.Encode(plainX.Slice(plainX.Length - Field.Bytes));
                second.Encode(plainY.Slice(plainY.Length - Field.Bytes));
            }
        }

        private ulong[] KeepPoint(Limbs work)
        {
            var point = new ulong[affine];
            for (int i = 0; i < affine; i++) point[i] = work[u + i];
            return point;
        }

        /// <summary>Prepares the slots and reads the affine (U, V). Accepts only points of order n.</summary>
        private bool ReadPoint(Limbs work, ReadOnlySpan<byte> plainX, ReadOnlySpan<byte> plainY) =>
            ReadX(work, plainX) && ReadCoordinate(work, work + v, plainY, YIn) && IsInGroup(work);

        /// <summary>The same, from either of SEC 1's encodings.</summary>
        private bool ReadEncodedPoint(Limbs work, ReadOnlySpan<byte> encoded)
        {
            int bytes = Field.Bytes;
            if (encoded.Length == 1 + 2 * bytes && encoded[0] == UncompressedTag)
            {
                return ReadPoint(work, encoded.Slice(1, bytes), encoded.Slice(1 + bytes));
            }
            if (encoded.Length != 1 + bytes || (encoded[0] & ~1) != CompressedTag) return false;
            if (!ReadX(work, encoded.Slice(1))) return false;
            SquareRoot(work);
            Limbs plain = work + t0;
            Field.ModMul(plain, work + v, YOut);
            if (plain.Bit(0) != (encoded[0] & 1))
            {
                plain.Clear(count);
                Field.ModSub(work + v, plain, work + v);
            }
            return IsInGroup(work);
        }

        private bool ReadCoordinate(Limbs work, Limbs coordinate, ReadOnlySpan<byte> bytes, Limbs scale)
        {
            if (!coordinate.Decode(count, bytes) || Field.IsReduced(coordinate, work + scratch) == 0) return false;
            Field.ModMul(coordinate, coordinate, scale);
            return true;
        }

        /// <summary>U = x, and X = x^3 + ax + b.</summary>
        private bool ReadX(Limbs work, ReadOnlySpan<byte> bytes)
        {
            Prepare(work);
            if (!ReadCoordinate(work, work + u, bytes, XIn)) return false;
            Field.ModSqr(work, work + u);
            Field.ModAdd(work, work, ScaledA);
            Field.ModMul(work, work, work + u);
            Field.ModAdd(work, work, ScaledB);
            return true;
        }

        private bool IsInGroup(Limbs work)
        {
            Field.ModSqr(work + t0, work + v);
            return work.PubliclyEquals(work + t0, count) && (!plan.HasCofactor || HasOrderN(work));
        }

        private bool HasOrderN(Limbs work)
        {
            Limbs point = work + scratch, order = Order.Modulus;
            point.Load(work + u, affine);
            Start(work);
            for (int bit = Order.Bits - 2; bit >= 0; bit--)
            {
                Double(work);
                if (order.Bit(bit) == 0) continue;
                AddPublicly(work);
                (work + u).Load(point, affine);
            }
            return (work + z).IsPubliclyZero(count);
        }

        /// <summary>V = a square root of X if it has one, and otherwise some other field element.</summary>
        private void SquareRoot(Limbs work)
        {
            Limbs square = work, root = work + v;
            root.Load(square, count);
            Field.Power(root, RootChain, work + scratch);
            if (plan.TwoAdicity == 1) return;

            // Tonelli and Shanks. Throughout, root^2 = square * error, and `unity` has order 2^orderBits.
            Limbs error = work + y, unity = work + z, power = work + t0;
            Field.ModSqr(error, root);
            Field.ModMul(error, error, square);
            Field.ModMul(root, root, square);
            unity.Load(RootOfUnity, count);
            for (int orderBits = plan.TwoAdicity; orderBits > 1; orderBits--)
            {
                power.Load(error, count);
                for (int i = 2; i < orderBits; i++) Field.ModSqr(power, power);
                bool isTooHigh = !power.PubliclyEquals(ScaledOne, count);
                if (isTooHigh) Field.ModMul(root, root, unity);
                Field.ModSqr(unity, unity);
                if (isTooHigh) Field.ModMul(error, error, unity);
            }
        }
    }
}
