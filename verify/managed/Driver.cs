// Makes objects and calls their public members, as driver.py asks. Its argument is a library's assembly.
//
// A request is a line: a verb, then values. The answer is "ok" and values, or "thrown", the exception's classes and
// its message. A value's first letter gives its kind:
//   n  null     t, f  a truth value     i12  an integer     xAB01  a byte[]     sText  a string, a type or an enum
//   h7  an object that the driver holds     p7,16,32  a span of array 7, by start and length     o  an out parameter

using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Security.Cryptography;

namespace LimbsmithDriver
{
    static class Program
    {
        static readonly List<object> Held = new List<object>();

        public static Assembly Library { get; private set; }

        static void Main(string[] arguments)
        {
            Library = Assembly.LoadFrom(arguments[0]);
            var input = new StreamReader(Console.OpenStandardInput());
            var output = new StreamWriter(Console.OpenStandardOutput());
            for (string line; (line = input.ReadLine()) != null;)
            {
                output.Write(Answer(line.Split(' ')) + "\n");
                output.Flush();
            }
        }

        static string Answer(string[] words)
        {
            try
            {
                return "ok " + string.Join(" ", Perform(words[0], words.Skip(1).Select(Parse).ToArray()));
            }
            catch (Exception caught)
            {
                Exception error = caught is TargetInvocationException ? caught.InnerException : caught;
                var classes = new List<string>();
                for (Type type = error.GetType(); type != typeof(object); type = type.BaseType)
                    classes.Add(type.Name);
                return "thrown " + string.Join(",", classes) + " " + error.Message.Replace('\n', ' ');
            }
        }

        static IEnumerable<string> Perform(string verb, object[] values)
        {
            switch (verb)
            {
                case "new":
                    return new[] { Hold(Members.Construct((string)values[0], values.Skip(1).ToArray())) };
                case "call":
                    return new Call(values).Once().Select(Show);
                case "repeat":
                    return new[] { Show(new Call(values.Skip(1).ToArray()).BytesAllocatedBy((long)values[0])) };
                case "get":
                    return new[] { Show(Members.Field(values[0], (string)values[1]).GetValue(values[0])) };
                case "set":
                    FieldInfo field = Members.Field(values[0], (string)values[1]);
                    field.SetValue(values[0], Members.Converted(values[2], field.FieldType));
                    return new[] { Show(null) };
                case "hold":
                    return new[] { Hold(values[0]) };
                case "show":
                    return new[] { Show(values[0]) };
                case "watch":
                    return new[] { Hold(new Memory(values[0])) };
                case "dump":
                    return new[] { Show(((Memory)values[0]).Dump()) };
                default:
                    throw new MissingMemberException("The driver has no verb " + verb);
            }
        }

        static object Parse(string word)
        {
            string rest = word.Substring(1);
            switch (word[0])
            {
                case 'n':
                    return null;
                case 't':
                case 'f':
                    return word[0] == 't';
                case 'i':
                    return long.Parse(rest, CultureInfo.InvariantCulture);
                case 'x':
                    var bytes = new byte[rest.Length / 2];
                    for (int index = 0; index < bytes.Length; index++)
                        bytes[index] = Convert.ToByte(rest.Substring(2 * index, 2), 16);
                    return bytes;
                case 's':
                    return rest;
                case 'h':
                    return Held[int.Parse(rest)];
                case 'p':
                    int[] numbers = rest.Split(',').Select(each => int.Parse(each)).ToArray();
                    return new Slice((byte[])Held[numbers[0]], numbers[1], numbers[2]);
                case 'o':
                    return Missing.Value;
                default:
                    throw new MissingMemberException("The driver has no kind of value " + word[0]);
            }
        }

        static string Show(object value)
        {
            if (value == null)
                return "n";
            if (value is bool truth)
                return truth ? "t" : "f";
            if (value is int || value is long)
                return "i" + Convert.ToString(value, CultureInfo.InvariantCulture);
            if (value is byte[] bytes)
                return "x" + BitConverter.ToString(bytes).Replace("-", "");
            return value is string || value is Enum ? "s" + value.ToString().Replace(' ', '_') : Hold(value);
        }

        static string Hold(object value)
        {
            Held.Add(value);
            return "h" + (Held.Count - 1);
        }
    }

    sealed class Slice
    {
        readonly byte[] array;
        readonly int start, length;

        public Slice(byte[] array, int start, int length)
        {
            this.array = array;
            this.start = start;
            this.length = length;
        }

        public Span<byte> Writable() => new Span<byte>(array, start, length);

        public ReadOnlySpan<byte> Readable() => new ReadOnlySpan<byte>(array, start, length);

        public static bool Suits(Type type) => type == typeof(Span<byte>) || type == typeof(ReadOnlySpan<byte>);
    }

    static class Members
    {
        static readonly Type[] Neighbours = { typeof(Aes), typeof(ECDsa), typeof(MemoryStream) };

        public static Type TypeNamed(string name) =>
            Neighbours.Select(each => each.Assembly)
                .Append(Program.Library)
                .Select(each => each.GetType(name))
                .FirstOrDefault(each => each?.IsPublic == true) ??
            throw new MissingMemberException("There is no public type " + name);

        public static FieldInfo Field(object owner, string name) =>
            owner.GetType().GetField(name) ?? throw new MissingMemberException(owner.GetType().Name, name);

        public static object Construct(string name, object[] arguments)
        {
            Type type = TypeNamed(name);
            if (type.IsValueType && arguments.Length == 0)
                return Activator.CreateInstance(type);
            return Choose(type.GetConstructors(), name, arguments).Invoke(arguments);
        }

        // Also converts the arguments to the overload's types.
        public static T Choose<T>(IEnumerable<T> overloads, string name, object[] arguments)
            where T : MethodBase
        {
            foreach (T overload in overloads)
            {
                Type[] types = overload.GetParameters().Select(each => each.ParameterType).ToArray();
                if (types.Length != arguments.Length || !arguments.Zip(types, Fits).All(fits => fits))
                    continue;
                arguments.Zip(types, Converted).ToArray().CopyTo(arguments, 0);
                return overload;
            }
            throw new MissingMemberException("No public " + name + " takes these arguments");
        }

        static bool Fits(object value, Type type)
        {
            if (type.IsByRef || value is Missing)
                return type.IsByRef && value is Missing;
            if (value is Slice)
                return Slice.Suits(type);
            if (value is long)
                return type == typeof(int) || type == typeof(long);
            if (value is string)
                return type == typeof(string) || type.IsEnum || type == typeof(HashAlgorithmName);
            return value == null ? !type.IsValueType : type.IsInstanceOfType(value);
        }

        public static object Converted(object value, Type type)
        {
            if (value is long number && type == typeof(int))
                return checked((int)number);
            if (value is string name && type != typeof(string))
                return type.IsEnum ? Enum.Parse(type, name) : new HashAlgorithmName(name);
            return value;
        }
    }

    // Reflection cannot pass a span, so each method is called from a stub that is emitted for it.
    sealed class Call
    {
        delegate void Stub(object receiver, object[] arguments, List<object> results);

        static readonly Dictionary<MethodInfo, Stub> Stubs = new Dictionary<MethodInfo, Stub>();
        readonly object receiver;
        readonly object[] arguments;
        readonly Stub stub;

        // The receiver or a type's name, then the method's name, then its arguments.
        public Call(object[] values)
        {
            receiver = values[0];
            arguments = values.Skip(2).ToArray();
            string name = (string)values[1];
            Type type = receiver is string named ? Members.TypeNamed(named) : receiver.GetType();
            BindingFlags kind = receiver is string ? BindingFlags.Static : BindingFlags.Instance;
            var overloads = type.GetMember(name, MemberTypes.Method, BindingFlags.Public | kind).Cast<MethodInfo>();
            MethodInfo method = Members.Choose(overloads, type.Name + "." + name, arguments);
            if (!Stubs.TryGetValue(method, out stub))
                Stubs[method] = stub = Emit(method);
        }

        // What it returns, then its out parameters.
        public List<object> Once()
        {
            var results = new List<object>();
            stub(receiver, arguments, results);
            return results;
        }

        public long BytesAllocatedBy(long times)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (long turn = 0; turn < times; turn++)
                stub(receiver, arguments, null);
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }

        static Stub Emit(MethodInfo method)
        {
            Type[] signature = { typeof(object), typeof(object[]), typeof(List<object>) };
            var emitted = new DynamicMethod(method.Name, null, signature, typeof(Call).Module, true);
            ILGenerator code = emitted.GetILGenerator();
            bool returns = method.ReturnType != typeof(void), onStruct = method.DeclaringType.IsValueType;
            var results = new List<LocalBuilder> { code.DeclareLocal(returns ? method.ReturnType : typeof(object)) };
            if (!method.IsStatic)
            {
                code.Emit(OpCodes.Ldarg_0);
                code.Emit(onStruct ? OpCodes.Unbox : OpCodes.Castclass, method.DeclaringType);
            }
            foreach (ParameterInfo parameter in method.GetParameters())
                EmitArgument(code, parameter, results);
            code.Emit(method.IsStatic || onStruct ? OpCodes.Call : OpCodes.Callvirt, method);
            if (returns)
                code.Emit(OpCodes.Stloc, results[0]);

            // Boxing allocates, so a call that is being measured keeps no results.
            Label end = code.DefineLabel();
            code.Emit(OpCodes.Ldarg_2);
            code.Emit(OpCodes.Brfalse, end);
            foreach (LocalBuilder result in results)
            {
                code.Emit(OpCodes.Ldarg_2);
                code.Emit(OpCodes.Ldloc, result);
                if (result.LocalType.IsValueType)
                    code.Emit(OpCodes.Box, result.LocalType);
                code.Emit(OpCodes.Callvirt, typeof(List<object>).GetMethod("Add"));
            }
            code.MarkLabel(end);
            code.Emit(OpCodes.Ret);
            return (Stub)emitted.CreateDelegate(typeof(Stub));
        }

        static void EmitArgument(ILGenerator code, ParameterInfo parameter, List<LocalBuilder> results)
        {
            Type type = parameter.ParameterType;
            if (type.IsByRef)
            {
                results.Add(code.DeclareLocal(type.GetElementType()));
                code.Emit(OpCodes.Ldloca, results.Last());
                return;
            }
            code.Emit(OpCodes.Ldarg_1);
            code.Emit(OpCodes.Ldc_I4, parameter.Position);
            code.Emit(OpCodes.Ldelem_Ref);
            code.Emit(OpCodes.Unbox_Any, Slice.Suits(type) ? typeof(Slice) : type);
            if (Slice.Suits(type))
                code.Emit(OpCodes.Call, typeof(Slice).GetMethod(type == typeof(Span<byte>) ? "Writable" : "Readable"));
        }
    }

    // The arrays and objects that one of the library's objects reaches. They stay in view after it lets go of them.
    sealed class Memory
    {
        const BindingFlags Own =
            BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;
        readonly List<object> places = new List<object>();

        public Memory(object root) => Visit(root);

        static IEnumerable<object> Parts(object owner)
        {
            if (owner is Array array)
                return array.Cast<object>();
            var fields = new List<FieldInfo>();
            for (Type type = owner.GetType(); type != null; type = type.BaseType)
                fields.AddRange(type.GetFields(Own));
            return fields.Where(each => !each.FieldType.IsPointer && each.FieldType != typeof(IntPtr))
                .Select(each => each.GetValue(owner));
        }

        static bool IsFlat(object value) => value is Array && value.GetType().GetElementType().IsPrimitive;

        static bool IsStruct(object value) => value is ValueType && !value.GetType().IsPrimitive;

        void Visit(object value)
        {
            if (!IsStruct(value))
            {
                bool isOurs = value is Array || value?.GetType().Assembly == Program.Library;
                if (!isOurs || places.Any(each => ReferenceEquals(each, value)))
                    return;
                places.Add(value);
            }
            if (!IsFlat(value))
                foreach (object part in Parts(value))
                    Visit(part);
        }

        public byte[] Dump() => places.SelectMany(Contents).ToArray();

        // Signed fields are left out: they hold sizes, and offsets that depend on where an array lies.
        static IEnumerable<byte> Contents(object place)
        {
            if (IsFlat(place))
            {
                var bytes = new byte[Buffer.ByteLength((Array)place)];
                Buffer.BlockCopy((Array)place, 0, bytes, 0, bytes.Length);
                return bytes;
            }
            return Parts(place).SelectMany(WordsOf);
        }

        static IEnumerable<byte> WordsOf(object part)
        {
            if (part is ulong || part is uint)
                return BitConverter.GetBytes(Convert.ToUInt64(part));
            return IsStruct(part) ? Contents(part) : new byte[0];
        }
    }
}
