using System;

namespace Limbsmith
{
    /// <summary>SHA-256. Mono's own allocates, and would leave copies of the key on the heap.</summary>
    internal static unsafe class NonceHash
    {
        internal const int Bytes = 32;

#if NET
        internal static void Compute(ReadOnlySpan<byte> message, Span<byte> digest) =>
            System.Security.Cryptography.SHA256.HashData(message, digest);
#else
        private const int Rounds = 64, BlockBytes = 64, StateWords = 8;
        private static readonly uint[] FirstState = RootFractions(2, StateWords), Addends = RootFractions(3, Rounds);

        internal static void Compute(ReadOnlySpan<byte> message, Span<byte> digest)
        {
            uint* state = stackalloc uint[StateWords + Rounds];
            uint* words = state + StateWords;
            for (int i = 0; i < StateWords; i++) state[i] = FirstState[i];
            int last = (message.Length + 8) / BlockBytes * BlockBytes;
            for (int start = 0; start <= last; start += BlockBytes)
            {
                for (int i = 0, at = start; i < BlockBytes; i++, at++)
                {
                    uint next = at < message.Length ? message[at] : at == message.Length ? 0x80U : 0;
                    words[i / 4] = words[i / 4] << 8 | next;
                }
                if (start == last) words[15] = 8 * (uint)message.Length;
                Compress(state, words);
            }
            for (int i = 0; i < Bytes; i++) digest[i] = unchecked((byte)(state[i / 4] >> (24 - 8 * (i % 4))));
            for (int i = 0; i < StateWords + Rounds; i++) state[i] = 0;
        }

        private static void Compress(uint* state, uint* words)
        {
            unchecked
            {
                for (int i = 16; i < Rounds; i++)
                {
                    uint early = words[i - 15], late = words[i - 2];
                    words[i] = words[i - 16] + (Rotate(early, 7) ^ Rotate(early, 18) ^ early >> 3)
                        + words[i - 7] + (Rotate(late, 17) ^ Rotate(late, 19) ^ late >> 10);
                }
                uint a = state[0], b = state[1], c = state[2], d = state[3];
                uint e = state[4], f = state[5], g = state[6], h = state[7];
                for (int i = 0; i < Rounds; i++)
                {
                    uint first = h + (Rotate(e, 6) ^ Rotate(e, 11) ^ Rotate(e, 25)) + (e & f ^ ~e & g)
                        + Addends[i] + words[i];
                    uint second = (Rotate(a, 2) ^ Rotate(a, 13) ^ Rotate(a, 22)) + (a & b ^ a & c ^ b & c);
                    h = g; g = f; f = e; e = d + first;
                    d = c; c = b; b = a; a = first + second;
                }
                state[0] += a; state[1] += b; state[2] += c; state[3] += d;
                state[4] += e; state[5] += f; state[6] += g; state[7] += h;
            }
        }

        private static uint Rotate(uint word, int count) => word >> count | word << (32 - count);

        // FIPS 180-4, 4.2.2 and 5.3.3: 32 bits of the fraction of each small prime's root.
        private static uint[] RootFractions(int degree, int count)
        {
            var fractions = new uint[count];
            for (int number = 2, found = 0; found < count; number++)
            {
                int divisor = 2;
                while (number % divisor != 0) divisor++;
                if (divisor == number) fractions[found++] = (uint)(Math.Pow(number, 1.0 / degree) % 1 * (1L << 32));
            }
            return fractions;
        }
#endif
    }
}
