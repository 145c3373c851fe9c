using System;
using System.Runtime.CompilerServices;

namespace Limbsmith
{
    /// <summary>A place in an array of little-endian limbs: a pointer, or else a span that checks each use.</summary>
    internal unsafe ref struct Limbs
    {
        internal const int Bits = 64;

#if POINTERS
        internal readonly ulong* Raw;

        internal Limbs(ulong* start, int length) { Raw = start; }

        private Limbs(ulong* start) { Raw = start; }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static Limbs operator +(Limbs limbs, int offset) => new Limbs(limbs.Raw + offset);
#else
        // Not readonly, since mcs would then refuse writes through it.
        internal Span<ulong> Raw;

        internal Limbs(ulong* start, int length) { Raw = new Span<ulong>(start, length); }

        private Limbs(Span<ulong> span) { Raw = span; }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static Limbs operator +(Limbs limbs, int offset) => new Limbs(limbs.Raw.Slice(offset));
#endif

        internal ref ulong this[int index]
        {
            [MethodImpl(MethodImplOptions.AggressiveInlining)]
            get { return ref Raw[index]; }
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal uint Bit(int position) => (uint)(Raw[position >> 6] >> (position & 63) & 1);

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal void Load(Limbs source, int count)
        {
            for (int i = 0; i < count; i++) Raw[i] = source.Raw[i];
        }

        internal void Clear(int count)
        {
            for (int i = 0; i < count; i++) Raw[i] = 0;
        }

        internal void Swap(Limbs other, int count)
        {
            for (int i = 0; i < count; i++)
            {
                ulong kept = Raw[i];
                Raw[i] = other.Raw[i];
                other.Raw[i] = kept;
            }
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal bool PubliclyEquals(Limbs other, int count)
        {
            for (int i = 0; i < count; i++)
            {
                if (Raw[i] != other.Raw[i]) return false;
            }
            return true;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal bool IsPubliclyZero(int count)
        {
            for (int i = 0; i < count; i++)
            {
                if (Raw[i] != 0) return false;
            }
            return true;
        }

        /// <summary>Reads a big-endian number. False if it does not fit.</summary>
        internal bool Decode(int count, ReadOnlySpan<byte> bytes)
        {
            int next = 0, excess = 0;
            while (bytes.Length - next > count * sizeof(ulong)) excess |= bytes[next++];
            for (int place = count - 1; place >= 0; place--)
            {
                ulong limb = 0;
                while (bytes.Length - next > place * sizeof(ulong)) limb = limb << 8 | bytes[next++];
                Raw[place] = limb;
            }
            return excess == 0;
        }

        /// <summary>By 1 to 63 bits.</summary>
        internal void ShiftRight(int count, int bits)
        {
            for (int i = 0; i < count - 1; i++) Raw[i] = Raw[i] >> bits | Raw[i + 1] << (Bits - bits);
            Raw[count - 1] >>= bits;
        }

        /// <summary>Fills <c>bytes</c> with the number, big-endian.</summary>
        internal void Encode(Span<byte> bytes)
        {
            for (int i = bytes.Length - 1, place = 0; i >= 0; i--, place++)
            {
                ulong piece = Raw[place >> 3] >> (8 * (place & 7));
#if BYTE_CASTS
                bytes[i] = unchecked((byte)piece);
#else
                bytes[i] = (byte)(piece & 0xFF);
#endif
            }
        }
    }
}
