using System.Runtime.CompilerServices;
#if NET
using System.Runtime.Intrinsics.Arm;
using System.Runtime.Intrinsics.X86;
#endif

namespace Limbsmith
{
    /// <summary>Double-width arithmetic on any 64-bit words, without a branch on them.</summary>
    internal static class Limb
    {
        /// <summary>How kernels are compiled: once, with every optimisation.</summary>
#if NET
        internal const MethodImplOptions Optimized =
            MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
#else
        internal const MethodImplOptions Optimized = MethodImplOptions.NoInlining;
#endif

        /// <summary>1 if x is below y, otherwise 0.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal static ulong Below(ulong x, ulong y)
        {
#if NET
            // A conditional expression would be a branch in a debug build.
            return Unsafe.BitCast<bool, byte>(x < y);
#else
            return (x ^ ((x ^ y) | (unchecked(x - y) ^ y))) >> 63;
#endif
        }

        /// <summary>x * y / 2^64, rounded down.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal static ulong High(ulong x, ulong y)
        {
#if NET
            return Bmi2.X64.IsSupported ? Bmi2.X64.MultiplyNoFlags(x, y)
                : ArmBase.Arm64.IsSupported ? ArmBase.Arm64.MultiplyHigh(x, y)
                : HighFromHalves(x, y);
#else
            return HighFromHalves(x, y);
#endif
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private static ulong HighFromHalves(ulong x, ulong y)
        {
            unchecked
            {
                // A product of halves plus a half is below 2^64.
                ulong first = (x >> 32) * (uint)y + ((ulong)(uint)x * (uint)y >> 32);
                ulong second = (uint)x * (y >> 32) + (uint)first;
                return (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32);
            }
        }

        /// <summary>result + 2^64 * carry = x + y.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal static ulong Add(ulong x, ulong y, out ulong carry)
        {
            ulong sum = unchecked(x + y);
            carry = Below(sum, y);
            return sum;
        }

        /// <summary>result + 2^64 * carry = x + y + z.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal static ulong Add(ulong x, ulong y, ulong z, out ulong carry)
        {
            unchecked
            {
                ulong sum = x + y;
                carry = Below(sum, y);
                sum += z;
                carry += Below(sum, z);
                return sum;
            }
        }

        /// <summary>result - 2^64 * borrow = x - y.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal static ulong Subtract(ulong x, ulong y, out ulong borrow)
        {
            borrow = Below(x, y);
            return unchecked(x - y);
        }

        /// <summary>result - 2^64 * borrow = x - y - z.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal static ulong Subtract(ulong x, ulong y, ulong z, out ulong borrow)
        {
            unchecked
            {
                borrow = Below(x, y);
                ulong difference = x - y;
                borrow += Below(difference, z);
                return difference - z;
            }
        }

        /// <summary>result + 2^64 * high = x * y.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal static ulong Multiply(ulong x, ulong y, out ulong high)
        {
            // A second multiplication spares the low half the trip through memory that Math.BigMul gives it.
            high = High(x, y);
            return unchecked(x * y);
        }

        /// <summary>result + 2^64 * high = x * y + z.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal static ulong Multiply(ulong x, ulong y, ulong z, out ulong high)
        {
            unchecked
            {
                high = High(x, y);
                ulong low = x * y + z;
                high += Below(low, z);
                return low;
            }
        }

        /// <summary>result + 2^64 * high = x * y + z + w.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal static ulong Multiply(ulong x, ulong y, ulong z, ulong w, out ulong high)
        {
            unchecked
            {
                high = High(x, y);
                ulong low = x * y + z;
                high += Below(low, z);
                low += w;
                high += Below(low, w);
                return low;
            }
        }
    }

#if NET
    // No kernel reads a temporary before it writes it.
    [SkipLocalsInit]
#endif
    static partial class Kernels
    {
    }
}
