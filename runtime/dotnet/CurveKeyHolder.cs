using System;
using System.Collections.Generic;
using System.Security.Cryptography;

namespace Limbsmith
{
    /// <summary>The key of one ECDsa or ECDiffieHellman object. Unless one is given, it is made at first use.</summary>
    internal sealed class CurveKeyHolder : IDisposable
    {
        private readonly object gate = new object();
        private readonly string owner;
        private readonly PrimeCurve[] curves;
        private PrimeCurve curve;
        private volatile CurveKey key;
        private bool isDisposed;

        internal CurveKeyHolder(string owner, Predicate<PrimeCurve> hasScheme)
        {
            this.owner = owner;
            curves = Array.FindAll(Curves.InOrderOfPreference(), hasScheme);
            curve = curves[0];
        }

        internal CurveKey Key => key ?? FirstKey();

        internal int KeySize
        {
            get { return curve.Order.Bits; }
            set
            {
                if (value == KeySize) return;
                PrimeCurve sized = Array.Find(curves, each => each.Order.Bits == value);
                Replace(sized ?? throw new CryptographicException($"No curve of this build has {value} bits."), null);
            }
        }

        internal KeySizes[] LegalKeySizes()
        {
            var sizes = new List<int>();
            foreach (PrimeCurve each in curves)
            {
                if (!sizes.Contains(each.Order.Bits)) sizes.Add(each.Order.Bits);
            }
            sizes.Sort();
            return sizes.ConvertAll(size => new KeySizes(size, size, 0)).ToArray();
        }

        internal void Generate(ECCurve wanted)
        {
            PrimeCurve found = Find(wanted);
            Replace(found, CurveKey.Generate(found, !wanted.IsNamed));
        }

        internal void Import(ECParameters parameters)
        {
            PrimeCurve found = Find(parameters.Curve);
            Replace(found, CurveKey.Import(found, parameters));
        }

        public void Dispose()
        {
            lock (gate)
            {
                isDisposed = true;
                key?.Dispose();
                key = null;
            }
        }

        private PrimeCurve Find(ECCurve wanted)
        {
            ThrowIfDisposed();
            wanted.Validate();
            foreach (PrimeCurve each in curves)
            {
                if (each.Domain.Is(wanted)) return each;
            }
            string name = wanted.IsNamed ? wanted.Oid.FriendlyName ?? wanted.Oid.Value : wanted.CurveType.ToString();
            string built = string.Join(", ", Array.ConvertAll(curves, each => each.Domain.Name));
            throw new PlatformNotSupportedException($"The curve '{name}' is not in this build. {owner} has {built}.");
        }

        private CurveKey FirstKey()
        {
            lock (gate)
            {
                ThrowIfDisposed();
                return key ?? (key = CurveKey.Generate(curve, false));
            }
        }

        private void Replace(PrimeCurve newCurve, CurveKey newKey)
        {
            lock (gate)
            {
                ThrowIfDisposed();
                key?.Dispose();
                curve = newCurve;
                key = newKey;
            }
        }

        private void ThrowIfDisposed()
        {
            if (isDisposed) throw new ObjectDisposedException(owner);
        }
    }
}
