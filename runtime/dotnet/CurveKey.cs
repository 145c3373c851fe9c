using System;
using System.Runtime.InteropServices;
using System.Security.Cryptography;
using System.Threading;

namespace Limbsmith
{
    /// <summary>A validated public point, and perhaps its private key.</summary>
    internal sealed class CurveKey : IDisposable
    {
        // A key's tables cost about two verifications, so a key that is used once goes without.
        private const int VerificationsWithoutTables = 1;

        internal readonly PrimeCurve Curve;
        private readonly bool isExplicit;
        private readonly byte[] privateKey;
        private GCHandle pin;
        private ulong[] point, multiples;
        private int verifications;

        private CurveKey(PrimeCurve curve, bool isExplicit, bool isPrivate)
        {
            Curve = curve;
            this.isExplicit = isExplicit || curve.Domain.Oid == null;
            if (!isPrivate)
            {
                GC.SuppressFinalize(this);
                return;
            }
            // Pinned, so that the collector leaves no copy behind.
            privateKey = new byte[curve.Order.Bytes];
            pin = GCHandle.Alloc(privateKey, GCHandleType.Pinned);
        }

        ~CurveKey() => Wipe();

        // Whoever reads it must keep this object alive meanwhile, or the finalizer may wipe it.
        private byte[] PrivateKey =>
            privateKey ?? throw new CryptographicException("This object holds only the public half of a key pair.");

        internal static CurveKey Generate(PrimeCurve curve, bool isExplicit)
        {
            var key = new CurveKey(curve, isExplicit, true);
            for (int draw = 0; draw < PrimeCurve.MostDraws; draw++)
            {
                RandomNumberGenerator.Fill(key.privateKey);
                key.privateKey[0] &= (byte)(0xFF >> (8 * curve.Order.Bytes - curve.Order.Bits));
                key.point = curve.PublicPoint(key.privateKey);
                if (key.point != null) return key;
            }
            key.Dispose();
            throw new CryptographicException("The random number generator gave no usable key.");
        }

        internal static CurveKey Import(PrimeCurve curve, ECParameters parameters)
        {
            CheckLengths(parameters, curve.Order.Bytes);
            ulong[] given = null;
            if (parameters.Q.X != null)
            {
                given = curve.Import(parameters.Q.X, parameters.Q.Y) ?? throw curve.Domain.InvalidPoint();
            }
            var key = new CurveKey(curve, !parameters.Curve.IsNamed, parameters.D != null) { point = given };
            if (parameters.D == null) return key;
            try
            {
                key.point = curve.PublicPoint(parameters.D) ?? throw curve.Domain.InvalidPrivateKey();
                for (int i = 0; given != null && i < given.Length; i++)
                {
                    if (given[i] != key.point[i]) throw new CryptographicException("Q is not the public key of D.");
                }
                CopyNumber(parameters.D, key.privateKey);
                return key;
            }
            catch
            {
                key.Dispose();
                throw;
            }
        }

        internal ECParameters Export(bool includePrivate, bool explicitly)
        {
            explicitly |= isExplicit;
            int length = Curve.Field.Bytes;
            byte[] d = null;
            if (includePrivate)
            {
                // On a named curve, ECParameters wants D as long as a coordinate. An order may be one byte longer.
                if (!explicitly && PrivateKey.Length > length && PrivateKey[0] != 0) length++;
                d = new byte[explicitly ? PrivateKey.Length : length];
                CopyNumber(PrivateKey, d);
                GC.KeepAlive(this);
            }
            var q = new ECPoint { X = new byte[length], Y = new byte[length] };
            Curve.Export(point, q.X, q.Y);
            return new ECParameters { Curve = Curve.Domain.Describe(explicitly), Q = q, D = d };
        }

        internal CurveKey PublicHalf() => new CurveKey(Curve, isExplicit, false) { point = point };

        internal void Sign(ReadOnlySpan<byte> digest, Span<byte> signature)
        {
            Curve.Sign(PrivateKey, digest, signature);
            GC.KeepAlive(this);
        }

        internal void Agree(ReadOnlySpan<byte> encoded, ECPoint peer, Span<byte> secret)
        {
            Curve.Agree(PrivateKey, encoded, peer.X, peer.Y, secret);
            GC.KeepAlive(this);
        }

        internal bool Verify(ReadOnlySpan<byte> digest, ReadOnlySpan<byte> signature)
        {
            ulong[] tables = Volatile.Read(ref multiples);
            if (tables == null && Interlocked.Increment(ref verifications) == VerificationsWithoutTables + 1)
            {
                Volatile.Write(ref multiples, tables = Curve.KeyMultiples(point));
            }
            return Curve.Verify(point, tables, digest, signature);
        }

        public void Dispose()
        {
            Wipe();
            GC.SuppressFinalize(this);
        }

        private void Wipe()
        {
            if (!pin.IsAllocated) return;
            CryptographicOperations.ZeroMemory(privateKey);
            pin.Free();
        }

        // The rules of ECParameters.Validate on .NET, except that D may always have the order's length. Mono's own
        // does not take D without Q.
        private static void CheckLengths(ECParameters parameters, int orderBytes)
        {
            byte[] x = parameters.Q.X, y = parameters.Q.Y, d = parameters.D;
            if (x == null && y == null && d != null) return;
            if (x == null || y == null || x.Length != y.Length)
            {
                throw new CryptographicException("A key needs D, or Q.X and Q.Y of one length, or all three.");
            }
            int usual = (parameters.Curve.IsNamed ? x : parameters.Curve.Order).Length;
            if (d != null && d.Length != usual && d.Length != orderBytes)
            {
                throw new CryptographicException("D must be as long as the curve's order, or as Q.X on a named curve.");
            }
        }

        /// <summary>Into zeros, from a big-endian number that fits.</summary>
        private static void CopyNumber(byte[] from, byte[] to)
        {
            int length = Math.Min(from.Length, to.Length);
            Buffer.BlockCopy(from, from.Length - length, to, to.Length - length, length);
        }
    }
}
