using System;
using System.Security.Cryptography;

namespace Limbsmith
{
    /// <summary>ECB or CBC in one direction. After a final block it starts again from its IV.</summary>
    internal sealed class BlockTransform : ICryptoTransform
    {
        const int Block = BlockEngine.Block;

        readonly bool encrypts;
        readonly PaddingMode padding;
        // Both are empty for ECB.
        readonly byte[] iv, chain;
        readonly byte[] temporary = new byte[Block];
        // Decryption holds a block of ciphertext back, since it may be the one with the padding.
        readonly byte[] held = new byte[Block];
        int heldLength;
        BlockEngine engine;

        internal BlockTransform(BlockEngine engine, bool encrypts, PaddingMode padding, byte[] iv)
        {
            this.engine = engine;
            this.encrypts = encrypts;
            this.padding = padding;
            this.iv = (byte[])iv.Clone();
            chain = (byte[])iv.Clone();
        }

        public int InputBlockSize => Block;

        public int OutputBlockSize => Block;

        public bool CanTransformMultipleBlocks => true;

        public bool CanReuseTransform => true;

        BlockEngine Engine => engine ?? throw new ObjectDisposedException(nameof(ICryptoTransform));

        public int TransformBlock(
            byte[] inputBuffer, int inputOffset, int inputCount, byte[] outputBuffer, int outputOffset)
        {
            Span<byte> input = BlockModes.Part(inputBuffer, inputOffset, inputCount, nameof(inputBuffer));
            if (inputCount == 0 || inputCount % Block != 0)
                throw new ArgumentOutOfRangeException(nameof(inputCount), "The count must be one or more blocks.");
            Span<byte> output = BlockModes.Part(outputBuffer, outputOffset, inputCount, nameof(outputBuffer));
            BlockEngine keyed = Engine;
            if (!encrypts && BlockModes.IsRemovable(padding))
                input = output = Delayed(input, output);
            BlockModes.Run(keyed, encrypts, input, output, chain);
            return input.Length;
        }

        /// <summary>Moves the held block and the input to the output, but for the last block, which it holds.</summary>
        Span<byte> Delayed(Span<byte> input, Span<byte> output)
        {
            int passed = input.Length - Block;
            input.Slice(passed).CopyTo(temporary);
            input.Slice(0, passed).CopyTo(output.Slice(heldLength));
            new Span<byte>(held, 0, heldLength).CopyTo(output);
            output = output.Slice(0, heldLength + passed);
            temporary.CopyTo(held, 0);
            heldLength = Block;
            return output;
        }

        public byte[] TransformFinalBlock(byte[] inputBuffer, int inputOffset, int inputCount)
        {
            Span<byte> input = BlockModes.Part(inputBuffer, inputOffset, inputCount, nameof(inputBuffer));
            try
            {
                return encrypts ? EncryptFinal(Engine, input) : DecryptFinal(Engine, input);
            }
            finally
            {
                iv.CopyTo(chain, 0);
                heldLength = 0;
            }
        }

        byte[] EncryptFinal(BlockEngine keyed, Span<byte> input)
        {
            var output = new byte[BlockModes.PaddedLength(input.Length, padding)];
            BlockModes.TryEncrypt(keyed, padding, input, output, chain, temporary, out int _);
            return output;
        }

        byte[] DecryptFinal(BlockEngine keyed, Span<byte> input)
        {
            var whole = new byte[checked(heldLength + input.Length)];
            if (whole.Length == 0)
                return whole;
            Array.Copy(held, whole, heldLength);
            input.CopyTo(new Span<byte>(whole, heldLength, input.Length));
            BlockModes.TryDecrypt(keyed, padding, whole, whole, chain, temporary, out int written);
            if (written == whole.Length)
                return whole;
            byte[] output = new Span<byte>(whole, 0, written).ToArray();
            CryptographicOperations.ZeroMemory(whole);
            return output;
        }

        public void Dispose()
        {
            engine?.Dispose();
            engine = null;
            foreach (byte[] bytes in new[] { iv, chain, temporary, held })
                CryptographicOperations.ZeroMemory(bytes);
        }
    }
}
