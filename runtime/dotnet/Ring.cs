using System;

namespace Limbsmith
{
    /// <summary>
    /// Numbers modulo one prime. They are fully reduced, and "scaled" ones are times the R that products divide by.
    /// A generated subclass binds the kernels and constants that its schemes need.
    /// </summary>
    internal abstract class Ring
    {
        // An addition chain's step is two bytes: a count of squarings, then a kept power to multiply by and a place
        // to keep the result, four bits each. A step that does nothing ends the chain.
        private const int Nowhere = 0xF, Restart = 0xFF;

        internal readonly int Bits, Bytes, Count;
        private readonly int batches, entryLimbs, stateLimbs;

        protected Ring(int bits, int count, int keptPowers, int batches, int entryLimbs, int stateLimbs)
        {
            Bits = bits;
            Bytes = (bits + 7) / 8;
            Count = count;
            this.batches = batches;
            this.entryLimbs = entryLimbs;
            this.stateLimbs = stateLimbs;
            ScratchLimbs = Math.Max(keptPowers * count, stateLimbs + 6 * (count + 1));
        }

        /// <summary>Enough for any method here, and for a Jacobian point.</summary>
        internal int ScratchLimbs { get; }

        internal abstract Limbs Modulus { get; }
        internal virtual Limbs One => throw Absent();
        protected virtual Limbs InversionE => throw Absent();

        /// <summary>Returns the borrow.</summary>
        internal abstract uint Sub(Limbs result, Limbs a, Limbs b);
        internal abstract void Select(Limbs result, Limbs a, Limbs b, uint pickB);
        internal virtual void ModAdd(Limbs result, Limbs a, Limbs b) => throw Absent();
        internal virtual void ModSub(Limbs result, Limbs a, Limbs b) => throw Absent();
        internal virtual void ModMul(Limbs result, Limbs a, Limbs b) => throw Absent();
        internal virtual void ModSqr(Limbs result, Limbs a) => ModMul(result, a, a);
        protected virtual void DivstepMatrix(Limbs result, Limbs a, Limbs state) => throw Absent();
        protected virtual void DivstepFG(Limbs result, Limbs a, Limbs row) => throw Absent();
        protected virtual void DivstepDE(Limbs result, Limbs a, Limbs row) => throw Absent();

        internal static Exception Absent() => new NotSupportedException("No scheme of this build needs that code.");

        internal uint IsNonzero(Limbs a, Limbs scratch)
        {
            scratch.Clear(Count);
            return Sub(scratch, scratch, a);
        }

        internal uint IsReduced(Limbs a, Limbs scratch) => Sub(scratch, a, Modulus);

        /// <summary>Whether 0 &lt; a &lt; N. Only the answer shows.</summary>
        internal bool IsUnit(Limbs a, Limbs scratch) => (IsNonzero(a, scratch) & IsReduced(a, scratch)) != 0;

        /// <summary>For a number below 2N.</summary>
        internal void ReduceOnce(Limbs a, Limbs scratch) => Select(a, scratch, a, Sub(scratch, a, Modulus));

        /// <summary>For any number.</summary>
        internal void Reduce(Limbs a, Limbs scratch)
        {
            Limbs sum = scratch, bit = scratch + Count;
            scratch.Clear(2 * Count);
            for (int position = Count * Limbs.Bits - 1; position >= 0; position--)
            {
                bit[0] = a.Bit(position);
                ModAdd(sum, sum, sum);
                ModAdd(sum, sum, bit);
            }
            a.Load(sum, Count);
        }

        /// <summary>Raises a scaled number to the public exponent of an addition chain.</summary>
        internal void Power(Limbs a, byte[] chain, Limbs kept)
        {
            for (int step = 0, place = 0; ; step += 2)
            {
                if (place != Nowhere) (kept + place * Count).Load(a, Count);
                int squarings = chain[step], factor = chain[step + 1] >> 4;
                place = chain[step + 1] & Nowhere;
                if (squarings == Restart)
                {
                    a.Load(kept + factor * Count, Count);
                    continue;
                }
                for (int i = 0; i < squarings; i++) ModSqr(a, a);
                if (factor != Nowhere) ModMul(a, a, kept + factor * Count);
                else if (squarings == 0) return;
            }
        }

        /// <summary>Scaled in and scaled out, in constant time, by Bernstein and Yang's divsteps.</summary>
        internal void Invert(Limbs a, Limbs scratch)
        {
            // A signed number has one more limb, which is zero or all ones.
            int second = Count + 1;
            Limbs state = scratch, lowerRow = state + 2 * entryLimbs;
            Limbs fg = state + stateLimbs, de = fg + 2 * second, spare = de + 2 * second;

            // (f, g) = (N, a), d = 0 and delta = 1/2. The first e holds the scaling, and the powers of two that the
            // batches take out.
            fg.Clear(4 * second);
            fg.Load(Modulus, Count);
            (fg + second).Load(a, Count);
            (de + second).Load(InversionE, Count);
            for (int i = 4 * entryLimbs; i < stateLimbs; i++) state[i] = ulong.MaxValue;

            for (int left = batches - 1; left >= 0; left--)
            {
                Limbs nextFG = spare, nextDE = fg;
                DivstepMatrix(state, fg, state);
                DivstepFG(nextFG, fg, state);
                if (left > 0)
                {
                    DivstepFG(nextFG + second, fg, lowerRow);
                    DivstepDE(nextDE + second, de, lowerRow);
                }
                DivstepDE(nextDE, de, state);
                spare = de;
                fg = nextFG;
                de = nextDE;
            }

            // The inverse is f * d, with f = 1 or -1. A negative d needs N added, which is to subtract 0 - N.
            a.Clear(Count);
            Sub(spare, a, Modulus);
            Sub(spare, de, spare);
            Select(de, de, spare, (de + Count).Bit(0));
            ModSub(spare, a, de);
            Select(a, de, spare, (fg + Count).Bit(0));
        }
    }
}
