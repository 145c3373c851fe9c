using System.Runtime.InteropServices;

namespace Limbsmith
{
    /// <summary>Constant limbs, which stay at one address for as long as the program runs.</summary>
    internal sealed unsafe class LimbTable
    {
        private readonly ulong* start;
        private readonly int length;

        internal LimbTable(ulong[] words)
        {
            start = (ulong*)GCHandle.Alloc(words, GCHandleType.Pinned).AddrOfPinnedObject();
            length = words.Length;
        }

        internal Limbs Limbs => new Limbs(start, length);
    }
}
