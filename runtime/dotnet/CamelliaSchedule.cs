using System;
using System.Buffers.Binary;
using System.Runtime.InteropServices;
using System.Security.Cryptography;

namespace Limbsmith
{
    /// <summary>RFC 3713's key schedule. Subkeys are stored big-endian, in the order of their use.</summary>
    internal static class CamelliaSchedule
    {
        // Where the four values of 128 bits lie among eight halves, each with its high half first.
        const int KL = 0, KR = 2, KA = 4, KB = 6;
        // The bytes of F that go through s2, s3 and s4.
        const ulong S2 = 0x00FF0000FF000000, S3 = 0x0000FF0000FF0000, S4 = 0x000000FF0000FF00;
        const ulong EveryByte = 0x0101010101010101;

        // The second to the seventeenth hex digits of the square roots of 2, 3, 5, 7, 11 and 13, after the point.
        static readonly ulong[] Sigma =
        {
            0xA09E667F3BCC908B, 0xB67AE8584CAA73B2, 0xC6EF372FE94F82BE,
            0x54FF53A5F1D36F1C, 0x10E527FADE682D1D, 0xB05688C2B3E6C1FD,
        };

        // For each pair of subkeys: a value, and by how many bits it is rotated to the left.
        static readonly byte[,] OfShortKey =
        {
            { KL, 0 }, { KA, 0 }, { KL, 15 }, { KA, 15 }, { KA, 30 }, { KL, 45 }, { KA, 45 }, { KA, 60 }, { KL, 77 },
            { KL, 94 }, { KA, 94 }, { KL, 111 }, { KA, 111 },
        };
        static readonly byte[,] OfLongKey =
        {
            { KL, 0 }, { KB, 0 }, { KR, 15 }, { KA, 15 }, { KR, 30 }, { KB, 30 }, { KL, 45 }, { KA, 45 }, { KL, 60 },
            { KR, 60 }, { KB, 60 }, { KL, 77 }, { KA, 77 }, { KR, 94 }, { KA, 94 }, { KL, 111 }, { KB, 111 },
        };
        // A short key's k10 is the exception: it is the low half of KL, rotated by 60.
        const int K10 = 13, K10Rotation = 60;

        internal static unsafe BlockEngine NewEngine(byte[] key)
        {
            BlockEngine engine = CamelliaEngine.Fastest();
            ulong* halves = stackalloc ulong[8];
            var values = new Span<ulong>(halves, 8);
            values.Clear();
            for (int at = 0; at < key.Length / 8; at++)
                values[at] = BinaryPrimitives.ReadUInt64BigEndian(new ReadOnlySpan<byte>(key, 8 * at, 8));
            if (key.Length == 24)
                values[KR + 1] = ~values[KR];
            TwoRounds(engine, values, KA, KL, KR, 0);
            TwoRounds(engine, values, KA, KA, KL, 2);
            TwoRounds(engine, values, KB, KA, KR, 4);

            bool isShort = key.Length == 16;
            byte[,] pairs = isShort ? OfShortKey : OfLongKey;
            Span<ulong> subkeys = MemoryMarshal.Cast<uint, ulong>(engine.RoundKeys);
            for (int at = 0; at < 2 * pairs.GetLength(0); at++)
                subkeys[at] = Subkey(values, pairs[at / 2, 0], pairs[at / 2, 1] + 64 * (at % 2));
            if (isShort)
                subkeys[K10] = Subkey(values, KL, K10Rotation + 64);
            CryptographicOperations.ZeroMemory(MemoryMarshal.AsBytes(values));
            engine.Rounds = isShort ? 18 : 24;
            engine.Arrange();
            return engine;
        }

        /// <summary>The 64 bits of a value that start at that bit, counted from the top and round the end.</summary>
        static ulong Subkey(Span<ulong> values, int value, int bit)
        {
            int half = bit / 64 % 2, shift = bit % 64;
            ulong bits = values[value + half] << shift | values[value + 1 - half] >> 1 >> (63 - shift);
            return BinaryPrimitives.ReverseEndianness(bits);
        }

        static void TwoRounds(BlockEngine engine, Span<ulong> values, int result, int first, int second, int constant)
        {
            ulong left = values[first] ^ values[second], right = values[first + 1] ^ values[second + 1];
            right ^= F(engine, left ^ Sigma[constant]);
            values[result] = left ^ F(engine, right ^ Sigma[constant + 1]);
            values[result + 1] = right;
        }

        /// <summary>s2, s3 and s4 are s1 with its output or its input rotated.</summary>
        static ulong F(BlockEngine engine, ulong keyed)
        {
            ulong boxed = Turned(Turned(engine.Substituted(Turned(keyed, S4, 1)), S2, 1), S3, 7);
            uint left = (uint)(boxed >> 32), right = (uint)boxed;
            left ^= right << 8 | right >> 24;
            right ^= left << 16 | left >> 16;
            left ^= right << 24 | right >> 8;
            right ^= left << 24 | left >> 8;
            return (ulong)right << 32 | left;
        }

        /// <summary>Rotates each of the chosen bytes to the left.</summary>
        static ulong Turned(ulong bytes, ulong chosen, int bits)
        {
            ulong wrapped = EveryByte * ((1UL << bits) - 1);
            ulong turned = (bytes << bits & ~wrapped) | (bytes >> (8 - bits) & wrapped);
            return (bytes & ~chosen) | (turned & chosen);
        }
    }
}
