using System;
using System.Security.Cryptography;

namespace Limbsmith
{
    /// <summary>ECB and CBC with padding, on buffers that may overlap in any way. An empty chain means ECB.</summary>
    internal static class BlockModes
    {
        const int Block = BlockEngine.Block;

        internal static bool IsKeyLength(int bytes) => bytes == 16 || bytes == 24 || bytes == 32;

        internal static bool IsRemovable(PaddingMode padding) =>
            padding != PaddingMode.None && padding != PaddingMode.Zeros;

        internal static void CheckWhole(int length)
        {
            if (length % Block != 0)
                throw new CryptographicException("The input is not a whole number of 16-byte blocks.");
        }

        /// <summary>As much of the output as the input needs.</summary>
        internal static Span<byte> Fitted(Span<byte> output, int length)
        {
            if (output.Length < length)
                throw new ArgumentException("The output is shorter than the input.", nameof(output));
            return output.Slice(0, length);
        }

        /// <summary>Part of an array that was passed to an ICryptoTransform.</summary>
        internal static Span<byte> Part(byte[] buffer, int offset, int count, string name)
        {
            if (buffer == null)
                throw new ArgumentNullException(name);
            if (offset < 0 || count < 0 || count > buffer.Length - offset)
                throw new ArgumentOutOfRangeException(name, "The offset and the count do not lie within the buffer.");
            return new Span<byte>(buffer, offset, count);
        }

        /// <summary>An input that overlaps the output in part is moved there, to be worked on in place.</summary>
        internal static ReadOnlySpan<byte> Untangled(ReadOnlySpan<byte> input, Span<byte> output)
        {
            if (input == output || !input.Overlaps(output))
                return input;
            input.CopyTo(output);
            return output;
        }

        internal static void Run(
            BlockEngine engine, bool encrypts, ReadOnlySpan<byte> input, Span<byte> output, Span<byte> chain)
        {
            CheckWhole(input.Length);
            output = Fitted(output, input.Length);
            input = Untangled(input, output);
            if (encrypts && chain.IsEmpty)
                engine.Encrypt(input, output);
            else if (encrypts)
                engine.EncryptChained(input, output, chain);
            else if (chain.IsEmpty)
                engine.Decrypt(input, output);
            else
                engine.DecryptChained(input, output, chain);
        }

        internal static int PaddedLength(int length, PaddingMode padding)
        {
            if (padding == PaddingMode.None)
                CheckWhole(length);
            return length % Block == 0 && !IsRemovable(padding) ? length : checked(length - length % Block + Block);
        }

        /// <summary>The end of a message. Last is a block of working space, which is left wiped.</summary>
        internal static bool TryEncrypt(
            BlockEngine engine, PaddingMode padding, ReadOnlySpan<byte> input, Span<byte> output, Span<byte> chain,
            Span<byte> last, out int written)
        {
            int length = PaddedLength(input.Length, padding), whole = input.Length - input.Length % Block;
            written = 0;
            if (output.Length < length)
                return false;
            input.Slice(whole).CopyTo(last);
            Run(engine, true, input.Slice(0, whole), output, chain);
            if (length > whole)
            {
                Pad(last.Slice(input.Length - whole), padding);
                Run(engine, true, last, output.Slice(whole), chain);
            }
            CryptographicOperations.ZeroMemory(last);
            written = length;
            return true;
        }

        /// <summary>The last block goes first, so nothing is written unless the padding is good and all fits.</summary>
        internal static bool TryDecrypt(
            BlockEngine engine, PaddingMode padding, ReadOnlySpan<byte> input, Span<byte> output, Span<byte> chain,
            Span<byte> last, out int written)
        {
            CheckWhole(input.Length);
            int whole = input.Length, kept = 0;
            written = 0;
            try
            {
                if (IsRemovable(padding))
                {
                    if (input.IsEmpty)
                        throw BadPadding();
                    whole -= Block;
                    engine.Decrypt(input.Slice(whole), last);
                    ReadOnlySpan<byte> previous = chain;
                    if (whole > 0)
                        previous = input.Slice(whole - Block);
                    for (int at = 0; at < chain.Length; at++)
                        last[at] = (byte)(last[at] ^ previous[at]);
                    kept = Block - PaddingLength(last, padding);
                }
                if (output.Length < whole + kept)
                    return false;
                Run(engine, false, input.Slice(0, whole), output, chain);
                last.Slice(0, kept).CopyTo(output.Slice(whole));
                written = whole + kept;
                return true;
            }
            finally
            {
                CryptographicOperations.ZeroMemory(last);
            }
        }

        static void Pad(Span<byte> rest, PaddingMode padding)
        {
            if (padding == PaddingMode.ISO10126)
                RandomNumberGenerator.Fill(rest);
            else
                rest.Fill((byte)(padding == PaddingMode.PKCS7 ? rest.Length : 0));
            if (padding != PaddingMode.Zeros)
                rest[rest.Length - 1] = (byte)rest.Length;
        }

        /// <summary>Reads every byte, and branches only on whether all of the padding is good.</summary>
        static int PaddingLength(Span<byte> last, PaddingMode padding)
        {
            int count = last[Block - 1];
            int filler = count & (padding == PaddingMode.PKCS7 ? 0xFF : 0);
            int compared = padding == PaddingMode.ISO10126 ? 0 : 0xFF;
            int wrong = (count - 1) & ~(Block - 1);
            for (int back = 1; back < Block; back++)
                wrong |= (last[Block - 1 - back] ^ filler) & compared & ((back - count) >> 31);
            if (wrong != 0)
                throw BadPadding();
            return count;
        }

        static Exception BadPadding() => new CryptographicException("The padding is not valid.");
    }
}
