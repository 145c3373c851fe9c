// Calls the kernels of one assembly on request. emulator.py has the other half of the protocol.
using System;
using System.IO;
using System.Linq;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Text;

static class Driver
{
    // Each argument has two words: an address and a length in limbs, or a number and a zero.
    delegate long Thunk(long[] words);

    const BindingFlags AnyStatic = BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic;

    static void Main()
    {
        var input = new BinaryReader(new BufferedStream(Console.OpenStandardInput()));
        var output = new BinaryWriter(new BufferedStream(Console.OpenStandardOutput(), 1 << 16));
        Assembly assembly = Assembly.Load(ReadBlock(input));
        var thunks = new Dictionary<string, Thunk>();
        while (true)
        {
            string symbol;
            try
            {
                symbol = Encoding.ASCII.GetString(ReadBlock(input));
            }
            catch (EndOfStreamException)
            {
                return;
            }
            byte[] memory = ReadBlock(input);
            IntPtr arena = Marshal.AllocHGlobal(memory.Length);
            Marshal.Copy(memory, 0, arena, memory.Length);
            var words = new long[2 * input.ReadInt32()];
            for (int i = 0; i < words.Length; i += 2)
            {
                long value = input.ReadInt64(), limbs = input.ReadInt64();
                words[i] = limbs == 0 ? value : arena.ToInt64() + value;
                words[i + 1] = limbs;
            }

            long result = 0;
            bool threw = false;
            try
            {
                if (!thunks.TryGetValue(symbol, out Thunk thunk))
                    thunks[symbol] = thunk = MakeThunk(assembly, symbol);
                result = thunk(words);
                Marshal.Copy(arena, memory, 0, memory.Length);
            }
            catch (Exception error)
            {
                threw = true;
                memory = Encoding.ASCII.GetBytes(error.GetType().Name);
            }
            Marshal.FreeHGlobal(arena);
            output.Write(threw);
            output.Write(result);
            output.Write(memory.Length);
            output.Write(memory);
            output.Flush();
        }
    }

    static byte[] ReadBlock(BinaryReader input) => input.ReadBytes(input.ReadInt32());

    // Reflection cannot pass a span, so the call is compiled.
    static Thunk MakeThunk(Assembly assembly, string symbol)
    {
        MethodInfo kernel = assembly.GetTypes().Single(type => type.Name == "Kernels").GetMethod(symbol, AnyStatic)
            ?? throw new MissingMethodException(symbol);
        var thunk = new DynamicMethod(symbol, typeof(long), new[] { typeof(long[]) }, kernel.Module, true);
        ILGenerator code = thunk.GetILGenerator();
        foreach (ParameterInfo parameter in kernel.GetParameters())
        {
            Type type = parameter.ParameterType;
            LoadWord(code, 2 * parameter.Position, type.IsPrimitive ? OpCodes.Conv_U4 : OpCodes.Conv_U);
            if (type.IsGenericType)
            {
                LoadWord(code, 2 * parameter.Position + 1, OpCodes.Conv_I4);
                code.Emit(OpCodes.Newobj, type.GetConstructor(new[] { typeof(void*), typeof(int) }));
            }
        }
        code.Emit(OpCodes.Call, kernel);
        if (kernel.ReturnType == typeof(void))
            code.Emit(OpCodes.Ldc_I4_0);
        code.Emit(OpCodes.Conv_U8);
        code.Emit(OpCodes.Ret);
        return (Thunk)thunk.CreateDelegate(typeof(Thunk));
    }

    static void LoadWord(ILGenerator code, int index, OpCode conversion)
    {
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Ldc_I4, index);
        code.Emit(OpCodes.Ldelem_I8);
        code.Emit(conversion);
    }
}
