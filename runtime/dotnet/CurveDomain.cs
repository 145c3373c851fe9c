using System;
using System.Security.Cryptography;

namespace Limbsmith
{
    /// <summary>A curve's names and public numbers, which are big-endian.</summary>
    internal sealed class CurveDomain
    {
        // A user's own curve has no OID.
        internal string Name, Oid;
        internal string[] Aliases;
        internal byte[] Prime, A, B, X, Y, Order, Cofactor;
        internal bool Agrees, Signs;

        internal ECCurve Describe(bool explicitly)
        {
            if (!explicitly && Oid != null) return ECCurve.CreateFromOid(new Oid(Oid, Aliases[0]));
            return new ECCurve
            {
                CurveType = ECCurve.ECCurveType.PrimeShortWeierstrass,
                Prime = Copy(Prime),
                A = Copy(A),
                B = Copy(B),
                G = new ECPoint { X = Copy(X), Y = Copy(Y) },
                Order = Copy(Order),
                Cofactor = Copy(Cofactor),
            };
        }

        internal bool Is(ECCurve curve)
        {
            if (curve.IsNamed)
            {
                if (!string.IsNullOrEmpty(curve.Oid.Value)) return curve.Oid.Value == Oid;
                string name = curve.Oid.FriendlyName;
                return Array.Exists(Aliases, alias => alias.Equals(name, StringComparison.OrdinalIgnoreCase));
            }
            return curve.CurveType == ECCurve.ECCurveType.PrimeShortWeierstrass
                && Same(curve.Prime, Prime) && Same(curve.A, A) && Same(curve.B, B)
                && Same(curve.G.X, X) && Same(curve.G.Y, Y) && Same(curve.Order, Order)
                && (curve.Cofactor == null || Same(curve.Cofactor, Cofactor));
        }

        internal Exception InvalidPoint() =>
            new CryptographicException($"The public key is not a point of the group of {Name}.");

        internal Exception InvalidPrivateKey() =>
            new CryptographicException($"The private key is zero, or is not below the order of {Name}.");

        private static byte[] Copy(byte[] number) => (byte[])number.Clone();

        private static bool Same(byte[] first, byte[] second)
        {
            if (first == null) return false;
            for (int i = 1; i <= Math.Max(first.Length, second.Length); i++)
            {
                if (FromEnd(first, i) != FromEnd(second, i)) return false;
            }
            return true;
        }

        private static int FromEnd(byte[] number, int place) =>
            place > number.Length ? 0 : number[number.Length - place];
    }
}
