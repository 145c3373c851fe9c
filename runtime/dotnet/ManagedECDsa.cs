using System;
using System.Security.Cryptography;

namespace Limbsmith
{
    /// <summary>ECDSA on the curves of this build. Several threads may sign and verify with one key at once.</summary>
    public sealed class ManagedECDsa : ECDsa
    {
        private readonly CurveKeyHolder holder = new CurveKeyHolder(nameof(ManagedECDsa), IsOffered);

        /// <summary>Makes a key at first use, on the largest curve of the build or the one of KeySize.</summary>
        public ManagedECDsa() { }

        /// <summary>Makes a key on this curve.</summary>
        public ManagedECDsa(ECCurve curve) => holder.Generate(curve);

        /// <summary>Takes a public key, a private key or both, and validates them.</summary>
        public ManagedECDsa(ECParameters parameters) => holder.Import(parameters);

        /// <summary>The length of the curve's order in bits. To change it discards the key.</summary>
        public override int KeySize
        {
            get { return holder.KeySize; }
            set { holder.KeySize = value; }
        }

        /// <inheritdoc/>
        public override KeySizes[] LegalKeySizes => holder.LegalKeySizes();

        /// <inheritdoc/>
        public override void GenerateKey(ECCurve curve) => holder.Generate(curve);

        /// <inheritdoc/>
        public override void ImportParameters(ECParameters parameters) => holder.Import(parameters);

        /// <inheritdoc/>
        public override ECParameters ExportParameters(bool includePrivateParameters) =>
            holder.Key.Export(includePrivateParameters, false);

        /// <inheritdoc/>
        public override ECParameters ExportExplicitParameters(bool includePrivateParameters) =>
            holder.Key.Export(includePrivateParameters, true);

        /// <summary>Returns r and then s, each as long as the curve's order.</summary>
        public override byte[] SignHash(byte[] hash)
        {
            if (hash == null) throw new ArgumentNullException(nameof(hash));
            CurveKey key = holder.Key;
            var signature = new byte[2 * key.Curve.Order.Bytes];
            key.Sign(hash, signature);
            return signature;
        }

        /// <inheritdoc/>
        public override bool TrySignHash(ReadOnlySpan<byte> hash, Span<byte> destination, out int bytesWritten)
        {
            CurveKey key = holder.Key;
            int length = 2 * key.Curve.Order.Bytes;
            bytesWritten = 0;
            if (destination.Length < length) return false;
            key.Sign(hash, destination);
            bytesWritten = length;
            return true;
        }

        /// <inheritdoc/>
        public override bool VerifyHash(byte[] hash, byte[] signature)
        {
            if (hash == null) throw new ArgumentNullException(nameof(hash));
            if (signature == null) throw new ArgumentNullException(nameof(signature));
            return holder.Key.Verify(hash, signature);
        }

        /// <summary>A key's second verification builds a table of its multiples, which later ones use.</summary>
        public override bool VerifyHash(ReadOnlySpan<byte> hash, ReadOnlySpan<byte> signature) =>
            holder.Key.Verify(hash, signature);

#if NET
        /// <inheritdoc/>
        protected override bool TrySignHashCore(
            ReadOnlySpan<byte> hash,
            Span<byte> destination,
            DSASignatureFormat signatureFormat,
            out int bytesWritten) =>
            signatureFormat == DSASignatureFormat.IeeeP1363FixedFieldConcatenation
                ? TrySignHash(hash, destination, out bytesWritten)
                : base.TrySignHashCore(hash, destination, signatureFormat, out bytesWritten);

        /// <inheritdoc/>
        protected override bool VerifyHashCore(
            ReadOnlySpan<byte> hash, ReadOnlySpan<byte> signature, DSASignatureFormat signatureFormat) =>
            signatureFormat == DSASignatureFormat.IeeeP1363FixedFieldConcatenation
                ? VerifyHash(hash, signature)
                : base.VerifyHashCore(hash, signature, signatureFormat);
#else
        /// <inheritdoc/>
        protected override byte[] HashData(byte[] data, int offset, int count, HashAlgorithmName hashAlgorithm)
        {
            using (var hash = IncrementalHash.CreateHash(hashAlgorithm))
            {
                hash.AppendData(data, offset, count);
                return hash.GetHashAndReset();
            }
        }

        /// <inheritdoc/>
        protected override byte[] HashData(System.IO.Stream data, HashAlgorithmName hashAlgorithm)
        {
            using (var hash = IncrementalHash.CreateHash(hashAlgorithm))
            {
                var buffer = new byte[4096];
                for (int read; (read = data.Read(buffer, 0, buffer.Length)) > 0;) hash.AppendData(buffer, 0, read);
                return hash.GetHashAndReset();
            }
        }
#endif

        /// <summary>Wipes the private key.</summary>
        protected override void Dispose(bool disposing)
        {
            if (disposing) holder.Dispose();
            base.Dispose(disposing);
        }

        private static bool IsOffered(PrimeCurve curve) => curve.Domain.Signs;
    }
}
