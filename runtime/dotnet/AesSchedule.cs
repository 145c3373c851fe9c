using System;
using System.Runtime.InteropServices;

namespace Limbsmith
{
    /// <summary>FIPS 197's key expansion. A word's first byte is its lowest.</summary>
    internal static class AesSchedule
    {
        internal static BlockEngine NewEngine(byte[] key)
        {
            BlockEngine engine = AesEngine.Fastest();
            int keyWords = key.Length / 4, rounds = keyWords + 6;
            Span<uint> words = engine.RoundKeys;
            new Span<byte>(key).CopyTo(MemoryMarshal.AsBytes(words));
            uint word = words[keyWords - 1], constant = 1;
            for (int at = keyWords; at < 4 * (rounds + 1); at++)
            {
                if (at % keyWords == 0)
                {
                    word = (uint)engine.Substituted(word >> 8 | word << 24) ^ constant;
                    constant = constant << 1 ^ (constant >> 7) * 0x11B;
                }
                else if (keyWords == 8 && at % keyWords == 4)
                {
                    word = (uint)engine.Substituted(word);
                }
                word ^= words[at - keyWords];
                words[at] = word;
            }
            engine.Rounds = rounds;
            engine.Arrange();
            return engine;
        }
    }
}
