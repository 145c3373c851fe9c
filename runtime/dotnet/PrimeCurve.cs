using System;

namespace Limbsmith
{
    /// <summary>
    /// Points. The generated routines work on the slots that begin a workspace, which hold a Jacobian point (X, Y, Z)
    /// and a second point (U, V). Coordinates are scaled, and may lie on an isomorphic curve that is faster to double
    /// on. A curve has no state that changes, so threads may share it.
    /// </summary>
    internal abstract partial class PrimeCurve
    {
        internal readonly CurveDomain Domain;
        internal readonly Ring Field, Order;
        private readonly CurvePlan plan;

        // Lengths in limbs. A scalar has a limb to spare, so that a window or a comb may pass its end.
        private readonly int count, affine, jacobian, scalarLimbs;

        // Places in a workspace. X is at 0, and each operation's own numbers begin at `own`.
        private readonly int y, z, u, v, ratio, t0, scratch, own;

        protected PrimeCurve(CurveDomain domain, Ring field, Ring order, CurvePlan plan)
        {
            Domain = domain;
            Field = field;
            Order = order;
            this.plan = plan;
            count = y = field.Count;
            affine = z = 2 * count;
            jacobian = u = 3 * count;
            v = 4 * count;
            ratio = 5 * count;
            t0 = plan.Temporary;
            scalarLimbs = order.Count + 1;
            scratch = plan.Slots * count;
            own = scratch + Math.Max(field.ScratchLimbs, order.ScratchLimbs);
        }

        protected abstract Limbs ScaledOne { get; }
        protected abstract Limbs ScaledA { get; }
        protected abstract Limbs ScaledB { get; }

        // Factors that take a plain coordinate to the model and back.
        protected abstract Limbs XIn { get; }
        protected abstract Limbs YIn { get; }
        protected abstract Limbs XOut { get; }
        protected abstract Limbs YOut { get; }

        /// <summary>(X, Y, Z) = 2 (X, Y, Z).</summary>
        protected abstract void Double(Limbs work);

        /// <summary>Brings the affine (U, V) to this Z.</summary>
        protected abstract void Align(Limbs work);

        /// <summary>(X, Y, Z) += (U, V, Z), which moves to the new Z. Points with one x give Z = 0.</summary>
        protected abstract void Add(Limbs work);

        private void Prepare(Limbs work)
        {
            if (plan.SlotOfA > 0) (work + plan.SlotOfA).Load(ScaledA, count);
        }

        /// <summary>(X, Y, Z) = the affine (U, V).</summary>
        private void Start(Limbs work)
        {
            work.Load(work + u, affine);
            (work + z).Load(ScaledOne, count);
        }

        /// <summary>(U, V) = the affine form of (X, Y, Z), which is not infinity and is lost.</summary>
        private void Normalize(Limbs work)
        {
            (work + u).Load(work, affine);
            Field.Invert(work + z, work + scratch);
            Align(work);
        }

        /// <summary>(X, Y, Z) += the affine (U, V), whatever the two are. Z = 0 is infinity.</summary>
        private void AddPublicly(Limbs work)
        {
            if ((work + z).IsPubliclyZero(count))
            {
                Start(work);
                return;
            }
            Align(work);
            if (work.PubliclyEquals(work + u, affine)) Double(work);
            else Add(work);
        }

        // Fills a table with the affine P, 3P, 5P and so on, for the public P of order n in (U, V). Each addition
        // leaves 2P on the sum's Z, and the ratios between one Z and the next let one inversion serve every entry.
        private void OddMultiples(Limbs work, Limbs table, int entries, Limbs ratios)
        {
            Start(work);
            Double(work);
            Align(work);
            work.Swap(work + u, affine);
            table.Load(work, affine);
            for (int entry = 1; entry < entries; entry++)
            {
                Add(work);
                (table + entry * affine).Load(work, affine);
                (ratios + entry * count).Load(work + ratio, count);
            }
            Field.Invert(work + z, work + scratch);
            for (int entry = entries - 1; entry >= 0; entry--)
            {
                (work + u).Load(table + entry * affine, affine);
                Align(work);
                (table + entry * affine).Load(work + u, affine);
                if (entry > 0) Field.ModMul(work + z, work + z, ratios + entry * count);
            }
        }

        /// <summary>The digest's leading bits, modulo n.</summary>
        private void ReadDigest(Limbs work, Limbs e, ReadOnlySpan<byte> digest)
        {
            ReadLeadingBits(e, digest);
            Order.ReduceOnce(e, work + scratch);
        }

        private void ReadLeadingBits(Limbs scalar, ReadOnlySpan<byte> bytes)
        {
            int length = Math.Min(bytes.Length, Order.Bytes);
            scalar.Decode(Order.Count, bytes.Slice(0, length));
            if (8 * length > Order.Bits) scalar.ShiftRight(Order.Count, 8 * length - Order.Bits);
        }

        private bool ReadScalar(Limbs work, Limbs scalar, ReadOnlySpan<byte> bytes) =>
            scalar.Decode(Order.Count, bytes) & Order.IsUnit(scalar, work + scratch);

        /// <summary>The plain x of the affine (U, V), modulo n.</summary>
        private void XAsScalar(Limbs work, Limbs scalar)
        {
            scalar.Clear(Order.Count);
            Field.ModMul(scalar, work + u, XOut);
            // With no cofactor, Hasse's bound gives p < 2n.
            if (plan.HasCofactor) Order.Reduce(scalar, work + scratch);
            else Order.ReduceOnce(scalar, work + scratch);
        }
    }
}
