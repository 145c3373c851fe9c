using System;
using System.Security.Cryptography;

namespace Limbsmith
{
    // ECDSA with hedged nonces: each is a hash of random bytes, the key and the digest.
    internal abstract unsafe partial class PrimeCurve
    {
        // At least half of all draws are usable.
        internal const int MostDraws = 128;

        // A seed is the curve's tag, the draw's number and the block's, and then three numbers.
        private const int DrawAt = 5, BlockAt = 6, NumbersAt = 7;

        /// <summary>One nonce on two curves would give the key away too.</summary>
        protected virtual byte[] Tag => throw Ring.Absent();

        internal void Sign(ReadOnlySpan<byte> privateKey, ReadOnlySpan<byte> digest, Span<byte> signature)
        {
            int bytes = Order.Bytes, blocks = (bytes + NonceHash.Bytes - 1) / NonceHash.Bytes;
            int seedBytes = NumbersAt + 3 * bytes, nonceBytes = blocks * NonceHash.Bytes;
            int limbs = own + 6 * scalarLimbs, length = limbs + (seedBytes + nonceBytes) / sizeof(ulong) + 1;
#if STACKALLOC
            ulong* memory = stackalloc ulong[length];
#else
            fixed (ulong* memory = new ulong[length])
#endif
            try
            {
                Limbs work = new Limbs(memory, limbs), key = work + own, e = key + scalarLimbs, k = e + scalarLimbs;
                var seed = new Span<byte>(memory + limbs, seedBytes);
                var nonce = new Span<byte>((byte*)(memory + limbs) + seedBytes, nonceBytes);
                if (!ReadScalar(work, key, privateKey)) throw Domain.InvalidPrivateKey();
                ReadDigest(work, e, digest);
                new Span<byte>(Tag).CopyTo(seed);
                key.Encode(seed.Slice(NumbersAt + bytes, bytes));
                e.Encode(seed.Slice(NumbersAt + 2 * bytes, bytes));
                for (byte draw = 0; draw < MostDraws; draw++)
                {
                    RandomNumberGenerator.Fill(seed.Slice(NumbersAt, bytes));
                    seed[DrawAt] = draw;
                    for (byte block = 0; block < blocks; block++)
                    {
                        seed[BlockAt] = block;
                        NonceHash.Compute(seed, nonce.Slice(block * NonceHash.Bytes));
                    }
                    ReadLeadingBits(k, nonce);
                    if (SignWithNonce(work, key, e, k, signature)) return;
                }
                throw new CryptographicException("No usable nonce was drawn.");
            }
            finally
            {
                Forget(memory, length);
            }
        }

        // False if the nonce cannot be used. It is then thrown away, so that much may show.
        // There is room for three more scalars after k.
        private bool SignWithNonce(Limbs work, Limbs key, Limbs e, Limbs k, Span<byte> signature)
        {
            Limbs r = k + scalarLimbs, s = r + scalarLimbs, spare = s + scalarLimbs;
            if (!Order.IsUnit(k, spare)) return false;
            MultiplyBase(work, k, spare);
            XAsScalar(work, r);

            // Each product divides by R, and inverting a plain number gives R^2 / k.
            Order.ModMul(spare, e, Order.One);
            Order.ModMul(s, r, key);
            Order.ModAdd(s, s, spare);
            Order.Invert(k, work + scratch);
            Order.ModMul(s, s, k);
            if ((Order.IsNonzero(r, spare) & Order.IsNonzero(s, spare)) == 0) return false;
            r.Encode(signature.Slice(0, Order.Bytes));
            s.Encode(signature.Slice(Order.Bytes, Order.Bytes));
            return true;
        }
    }
}
