using System;
using System.Security.Cryptography;

namespace Limbsmith
{
    /// <summary>ECDH on the curves of this build. Several threads may derive secrets from one key at once.</summary>
    public sealed class ManagedECDiffieHellman : ECDiffieHellman
    {
        private readonly CurveKeyHolder holder = new CurveKeyHolder(nameof(ManagedECDiffieHellman), IsOffered);

        /// <summary>Makes a key at first use, on the largest curve of the build or the one of KeySize.</summary>
        public ManagedECDiffieHellman() { }

        /// <summary>Makes a key on this curve.</summary>
        public ManagedECDiffieHellman(ECCurve curve) => holder.Generate(curve);

        /// <summary>Takes a public key, a private key or both, and validates them.</summary>
        public ManagedECDiffieHellman(ECParameters parameters) => holder.Import(parameters);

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

        /// <inheritdoc/>
        public override ECDiffieHellmanPublicKey PublicKey => new PublicHalf(holder.Key.PublicHalf());

        /// <summary>The x of the shared point, as long as the field. Hash it before using it as a key.</summary>
#if NET
        public override byte[] DeriveRawSecretAgreement(ECDiffieHellmanPublicKey otherPartyPublicKey)
#else
        public byte[] DeriveRawSecretAgreement(ECDiffieHellmanPublicKey otherPartyPublicKey)
#endif
        {
            if (otherPartyPublicKey == null) throw new ArgumentNullException(nameof(otherPartyPublicKey));
            PrimeCurve curve = holder.Key.Curve;
            ECParameters peer = otherPartyPublicKey.ExportParameters();
            if (!curve.Domain.Is(peer.Curve))
            {
                string message = $"The other party's key is not on {curve.Domain.Name}.";
                if (peer.Q.X?.Length == curve.Field.Bytes) throw new CryptographicException(message);
                throw new ArgumentException(message, nameof(otherPartyPublicKey));
            }
            var secret = new byte[curve.Field.Bytes];
            TryDeriveRawSecretAgreement(peer.Q, secret, out int _);
            return secret;
        }

        /// <summary>Writes the x of the shared point. Returns false if the destination is too short.</summary>
        /// <exception cref="CryptographicException">The point is not in the group of this key's curve.</exception>
        public bool TryDeriveRawSecretAgreement(ECPoint otherParty, Span<byte> destination, out int bytesWritten)
        {
            if (otherParty.X == null || otherParty.X.Length != otherParty.Y?.Length)
            {
                throw holder.Key.Curve.Domain.InvalidPoint();
            }
            return TryAgree(ReadOnlySpan<byte>.Empty, otherParty, destination, out bytesWritten);
        }

        /// <summary>The same, for a point in SEC 1's encoding, compressed or not.</summary>
        /// <exception cref="CryptographicException">The point is not in the group of this key's curve.</exception>
        public bool TryDeriveRawSecretAgreement(
            ReadOnlySpan<byte> otherParty, Span<byte> destination, out int bytesWritten)
        {
            if (otherParty.IsEmpty) throw holder.Key.Curve.Domain.InvalidPoint();
            return TryAgree(otherParty, default(ECPoint), destination, out bytesWritten);
        }

        /// <summary>The SHA-256 of the secret.</summary>
        public override byte[] DeriveKeyMaterial(ECDiffieHellmanPublicKey otherPartyPublicKey) =>
            DeriveKeyFromHash(otherPartyPublicKey, HashAlgorithmName.SHA256, null, null);

        /// <inheritdoc/>
        public override byte[] DeriveKeyFromHash(
            ECDiffieHellmanPublicKey otherPartyPublicKey,
            HashAlgorithmName hashAlgorithm,
            byte[] secretPrepend,
            byte[] secretAppend)
        {
            CheckName(hashAlgorithm);
            return Derive(
                otherPartyPublicKey,
                secret => Digest(IncrementalHash.CreateHash(hashAlgorithm), secretPrepend, secret, secretAppend));
        }

        /// <inheritdoc/>
        public override byte[] DeriveKeyFromHmac(
            ECDiffieHellmanPublicKey otherPartyPublicKey,
            HashAlgorithmName hashAlgorithm,
            byte[] hmacKey,
            byte[] secretPrepend,
            byte[] secretAppend)
        {
            CheckName(hashAlgorithm);
            return Derive(
                otherPartyPublicKey,
                secret => Hmac(hashAlgorithm, hmacKey ?? secret, secretPrepend, secret, secretAppend));
        }

        /// <summary>The master secret of TLS 1.0 and 1.1: RFC 4346, section 5.</summary>
        public override byte[] DeriveKeyTls(
            ECDiffieHellmanPublicKey otherPartyPublicKey, byte[] prfLabel, byte[] prfSeed)
        {
            if (prfLabel == null) throw new ArgumentNullException(nameof(prfLabel));
            if (prfSeed == null) throw new ArgumentNullException(nameof(prfSeed));
            if (prfSeed.Length != 64) throw new CryptographicException("The seed for TLS must have 64 bytes.");
            return Derive(otherPartyPublicKey, secret =>
            {
                byte[] master = new byte[48], half = new byte[(secret.Length + 1) / 2];
                Buffer.BlockCopy(secret, 0, half, 0, half.Length);
                MixExpansion(master, HashAlgorithmName.MD5, half, prfLabel, prfSeed);
                Buffer.BlockCopy(secret, secret.Length - half.Length, half, 0, half.Length);
                MixExpansion(master, HashAlgorithmName.SHA1, half, prfLabel, prfSeed);
                CryptographicOperations.ZeroMemory(half);
                return master;
            });
        }

        /// <summary>Wipes the private key.</summary>
        protected override void Dispose(bool disposing)
        {
            if (disposing) holder.Dispose();
            base.Dispose(disposing);
        }

        private static bool IsOffered(PrimeCurve curve) => curve.Domain.Agrees;

        private static void CheckName(HashAlgorithmName hashAlgorithm)
        {
            if (hashAlgorithm.Name == null) throw new ArgumentNullException(nameof(hashAlgorithm));
            if (hashAlgorithm.Name == "") throw new ArgumentException("The hash has no name.", nameof(hashAlgorithm));
        }

        private static byte[] Digest(IncrementalHash hash, params byte[][] parts)
        {
            using (hash)
            {
                foreach (byte[] part in parts)
                {
                    if (part != null) hash.AppendData(part);
                }
                return hash.GetHashAndReset();
            }
        }

        private static byte[] Hmac(HashAlgorithmName name, byte[] key, params byte[][] parts) =>
            Digest(IncrementalHash.CreateHMAC(name, key), parts);

        private static void MixExpansion(byte[] output, HashAlgorithmName name, byte[] key, byte[] label, byte[] seed)
        {
            byte[] link = Hmac(name, key, label, seed);
            for (int at = 0; at < output.Length; link = Hmac(name, key, link))
            {
                byte[] block = Hmac(name, key, link, label, seed);
                for (int i = 0; i < block.Length && at < output.Length; i++) output[at++] ^= block[i];
                CryptographicOperations.ZeroMemory(block);
            }
        }

        private byte[] Derive(ECDiffieHellmanPublicKey otherParty, Func<byte[], byte[]> fromSecret)
        {
            byte[] secret = DeriveRawSecretAgreement(otherParty);
            try
            {
                return fromSecret(secret);
            }
            finally
            {
                CryptographicOperations.ZeroMemory(secret);
            }
        }

        private bool TryAgree(ReadOnlySpan<byte> encoded, ECPoint point, Span<byte> destination, out int bytesWritten)
        {
            CurveKey key = holder.Key;
            bytesWritten = 0;
            if (destination.Length < key.Curve.Field.Bytes) return false;
            key.Agree(encoded, point, destination);
            bytesWritten = key.Curve.Field.Bytes;
            return true;
        }

        private sealed class PublicHalf : ECDiffieHellmanPublicKey
        {
            private readonly CurveKey key;

            internal PublicHalf(CurveKey key) => this.key = key;

            public override ECParameters ExportParameters() => key.Export(false, false);

            public override ECParameters ExportExplicitParameters() => key.Export(false, true);
        }
    }
}
