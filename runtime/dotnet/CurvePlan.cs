namespace Limbsmith
{
    /// <summary>What the generator chose for one curve.</summary>
    internal sealed class CurvePlan
    {
        // The routines' slots: how many, and where a temporary and the coefficient a lie. Few formulas need a.
        internal int Slots, Temporary, SlotOfA;

        // The power of two in p - 1.
        internal int TwoAdicity;
        internal bool HasCofactor, ChecksProjectively;

        // For secret scalars.
        internal int Window = 1, CombTeeth, CombSpan;

        // Verification cuts a scalar into pieces of so many bits, and each piece has a table of odd multiples.
        internal int Pieces = 0, PieceBits = 0, BaseWindow = 0, KeyWindow = 0, KeptKeyWindow = 0;
    }
}
