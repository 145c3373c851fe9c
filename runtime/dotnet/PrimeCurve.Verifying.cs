using System;

namespace Limbsmith
{
    // ECDSA verification by interleaved signed sliding windows. Everything here is public, so it may steer.
    //
    // Piece i of a scalar is taken against the odd multiples of 2^(i * PieceBits) times its point, so the pieces share
    // their doublings. A key with no such tables takes each scalar whole.
    internal abstract unsafe partial class PrimeCurve
    {
        protected virtual Limbs BaseMultiples => throw Ring.Absent();
        protected virtual Limbs PMinusN => throw Ring.Absent();

        /// <summary>The tables that make later verifications with this public point faster.</summary>
        internal ulong[] KeyMultiples(ulong[] point)
        {
            int entries = 1 << (plan.KeptKeyWindow - 2), length = own + entries * count;
            var multiples = new ulong[plan.Pieces * entries * affine];
            fixed (ulong* memory = new ulong[length], start = multiples)
            {
                Limbs work = new Limbs(memory, length), table = new Limbs(start, multiples.Length);
                LoadPoint(work, point);
                OddMultiples(work, table, entries, work + own);
                for (int piece = 1; piece < plan.Pieces; piece++)
                {
                    Start(work);
                    for (int i = 0; i < plan.PieceBits; i++) Double(work);
                    Normalize(work);
                    OddMultiples(work, table + piece * entries * affine, entries, work + own);
                }
            }
            return multiples;
        }

        /// <summary><c>multiples</c> may be null.</summary>
        internal bool Verify(ulong[] point, ulong[] multiples, ReadOnlySpan<byte> digest, ReadOnlySpan<byte> signature)
        {
            if (signature.Length != 2 * Order.Bytes) return false;
            int places = plan.Pieces * plan.PieceBits, entries = 1 << (plan.KeyWindow - 2);
            int length = own + 3 * scalarLimbs + 2 * places + entries * jacobian;
#if STACKALLOC
            ulong* memory = stackalloc ulong[length];
#else
            fixed (ulong* memory = new ulong[length])
#endif
            fixed (ulong* kept = multiples)
            {
                Limbs work = new Limbs(memory, length), r = work + own, s = r + scalarLimbs, e = s + scalarLimbs;
                Limbs baseDigits = e + scalarLimbs, keyDigits = baseDigits + places, table = keyDigits + places;
                if (!ReadScalar(work, r, signature.Slice(0, Order.Bytes))) return false;
                if (!ReadScalar(work, s, signature.Slice(Order.Bytes))) return false;
                ReadDigest(work, e, digest);

                // Inverting a plain number gives R^2 / s, and each product divides by R.
                Order.Invert(s, work + scratch);
                Order.ModMul(s, s, Order.One);
                Order.ModMul(e, e, s);
                Order.ModMul(s, r, s);
                Slide(e, plan.BaseWindow, baseDigits, places);
                Slide(s, kept == null ? plan.KeyWindow : plan.KeptKeyWindow, keyDigits, places);
                LoadPoint(work, point);
                if (kept == null)
                {
                    OddMultiples(work, table, entries, table + entries * affine);
                    Combine(work, baseDigits, keyDigits, table, 1, places);
                }
                else
                {
                    table = new Limbs(kept, multiples.Length);
                    Combine(work, baseDigits, keyDigits, table, plan.Pieces, plan.PieceBits);
                }
                return !(work + z).IsPubliclyZero(count) && Matches(work, r, s);
            }
        }

        private void LoadPoint(Limbs work, ulong[] point)
        {
            Prepare(work);
            for (int i = 0; i < affine; i++) work[u + i] = point[i];
        }

        // Writes a digit for each place: zero, or else an odd magnitude, doubled, plus one if it is negative.
        private void Slide(Limbs scalar, int width, Limbs digits, int places)
        {
            scalar[Order.Count] = 0;
            digits.Clear(places);
            uint carry = 0;
            for (int place = 0; place <= Order.Bits; place++)
            {
                if (scalar.Bit(place) == carry) continue;
                uint digit = 1;
                for (int i = 1; i < width; i++) digit |= scalar.Bit(place + i) << i;
                carry = digit >> (width - 1);
                digits[place] = 2 * (carry == 0 ? digit : (1U << width) - digit) + carry;
                place += width - 1;
            }
        }

        private void Combine(Limbs work, Limbs baseDigits, Limbs keyDigits, Limbs keyMultiples, int pieces, int bits)
        {
            int baseLimbs = affine << (plan.BaseWindow - 2), keyLimbs = affine << (plan.KeptKeyWindow - 2);
#if LOCAL_TABLES
            Limbs baseMultiples = BaseMultiples;
#endif
            work.Clear(jacobian);
            for (int offset = bits - 1; offset >= 0; offset--)
            {
                if (!(work + z).IsPubliclyZero(count)) Double(work);
                for (int piece = 0; piece < pieces; piece++)
                {
                    int ofBase = (int)baseDigits[piece * bits + offset], ofKey = (int)keyDigits[piece * bits + offset];
#if LOCAL_TABLES
                    if (ofBase != 0) AddDigit(work, baseMultiples + piece * baseLimbs, ofBase);
#else
                    if (ofBase != 0) AddDigit(work, BaseMultiples + piece * baseLimbs, ofBase);
#endif
                    if (ofKey != 0) AddDigit(work, keyMultiples + piece * keyLimbs, ofKey);
                }
            }
        }

        private void AddDigit(Limbs work, Limbs table, int digit)
        {
            (work + u).Load(table + (digit >> 2) * affine, affine);
            if ((digit & 1) != 0) Field.Sub(work + v, Field.Modulus, work + v);
            AddPublicly(work);
        }

        /// <summary>Whether the sum's x is r modulo n. Where n &lt; p &lt; 2n, x is r or r + n.</summary>
        private bool Matches(Limbs work, Limbs r, Limbs spare)
        {
            if (!plan.ChecksProjectively)
            {
                Normalize(work);
                XAsScalar(work, spare);
                return spare.PubliclyEquals(r, Order.Count);
            }
            if (HasX(work, r)) return true;
            if (Field.Sub(spare, r, PMinusN) == 0) return false;
            Field.ModSub(r, r, PMinusN);
            return HasX(work, r);
        }

        private bool HasX(Limbs work, Limbs plainX)
        {
            Field.ModMul(work + u, plainX, XIn);
            Align(work);
            return work.PubliclyEquals(work + u, count);
        }
    }
}
