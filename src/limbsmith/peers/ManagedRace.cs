// usage: race OPERATION CURVE A B MESSAGE SIGNATURE MILLISECONDS CONTESTANT...
//
// As race.c, for managed code. A contestant is the path of a Limbsmith assembly, or "peer": the built-in ECDsa for a
// curve, and OpenSSL for a cipher. One whose path follows "fresh:" imports the key anew for every verification.
// Prints a line for each: its best nanoseconds per call, its result and its version.
using System;
using System.Diagnostics;
using System.Globalization;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Security.Cryptography;

internal static class ManagedRace
{
    private const int FirstContestant = 7, StreamBytes = 16384, CheckedCalls = 4;
    private const double RunNanoseconds = 2e5, WarmUpNanoseconds = 8e8;
    private const string Peer = "peer", Fresh = "fresh:";

    private delegate void Transform(ReadOnlySpan<byte> input, Span<byte> output);

    private sealed class Contestant
    {
        public Action Call;
        public Func<byte[]> Result;
        public string Version = "";
        public long Calls = 1;
        public double Best = double.MaxValue;
    }

    private static string operation, curve;
    private static byte[] a, b, message, signature;

    private static void Main(string[] arguments)
    {
        operation = arguments[0];
        curve = arguments[1];
        a = FromHex(arguments[2]);
        b = FromHex(arguments[3]);
        message = FromHex(arguments[4]);
        signature = FromHex(arguments[5]);
        double nanoseconds = 1e6 * int.Parse(arguments[6], CultureInfo.InvariantCulture);
        Func<string, Contestant> enter = OnCipher;
        if (operation.StartsWith("ecdsa", StringComparison.Ordinal))
            enter = OnCurve;
        Contestant[] contestants = arguments.Skip(FirstContestant).Select(enter).ToArray();
        if (nanoseconds > 0)
            Race(contestants, nanoseconds);
        foreach (Contestant each in contestants)
        {
            string time = (nanoseconds > 0 ? each.Best : 0).ToString("F3", CultureInfo.InvariantCulture);
            Console.WriteLine($"{time} {BitConverter.ToString(each.Result()).Replace("-", "")} {each.Version}");
        }
    }

    private static void Race(Contestant[] contestants, double nanoseconds)
    {
        // .NET compiles hot code again in the background, twice.
        for (double end = Now() + WarmUpNanoseconds * contestants.Length; Now() < end;)
            foreach (Contestant each in contestants)
                each.Calls *= TimeRun(each) < RunNanoseconds ? 2 : 1;
        for (double end = Now() + nanoseconds; Now() < end;)
            foreach (Contestant each in contestants)
                each.Best = Math.Min(each.Best, TimeRun(each) / each.Calls);
    }

    private static double Now() => Stopwatch.GetTimestamp() * (1e9 / Stopwatch.Frequency);

    private static double TimeRun(Contestant contestant)
    {
        double start = Now();
        for (long call = 0; call < contestant.Calls; call++)
            contestant.Call();
        return Now() - start;
    }

    private static byte[] FromHex(string text) =>
        Enumerable.Range(0, text.Length / 2).Select(at => Convert.ToByte(text.Substring(2 * at, 2), 16)).ToArray();

    private static T Create<T>(string assembly, string name) =>
        (T)Activator.CreateInstance(Assembly.LoadFrom(assembly).GetType("Limbsmith." + name, true));

    private static Contestant OnCurve(string path)
    {
        var point = new ECPoint { X = b.Skip(1).Take(a.Length).ToArray(), Y = b.Skip(1 + a.Length).ToArray() };
        var parameters = new ECParameters { Curve = ECCurve.CreateFromValue(curve), Q = point };
        parameters.D = operation == "ecdsa-sign" ? a : null;
        ECDsa key = path == Peer ? ECDsa.Create() : Create<ECDsa>(path.Replace(Fresh, ""), "ManagedECDsa");
        key.ImportParameters(parameters);
        var contestant = new Contestant();
        byte[] answer = new byte[parameters.D == null ? 1 : 2 * a.Length];
        if (parameters.D == null)
            contestant.Call = () => answer[0] = key.VerifyHash(message, signature) ? (byte)1 : (byte)0;
        else
            contestant.Call = () => Require(key.TrySignHash(message, answer, out int written));
        if (path.StartsWith(Fresh, StringComparison.Ordinal))
            contestant.Call = new Action(() => key.ImportParameters(parameters)) + contestant.Call;
        contestant.Result = () =>
        {
            contestant.Call();
            return answer;
        };
#if NET
        if (path == Peer && OperatingSystem.IsLinux())
            contestant.Version = $".NET {Environment.Version}, over OpenSSL 0x{SafeEvpPKeyHandle.OpenSslVersion:x}";
#endif
        return contestant;
    }

    private static Contestant OnCipher(string path)
    {
        byte[] input = Enumerable.Range(0, StreamBytes).Select(at => message[at % message.Length]).ToArray();
        byte[] output = new byte[StreamBytes];
        Func<Transform> start = () => path == Peer ? OpenSsl.Start() : Start(path);
        Transform running = start();
        return new Contestant
        {
            Call = () => running(input, output),
            Result = () =>
            {
                Transform fresh = start();
                for (int call = 0; call < CheckedCalls; call++)
                    fresh(input, output);
                return output;
            },
            Version = path == Peer ? OpenSsl.Version : "",
        };
    }

    private delegate ICryptoTransform CtrMaker(ReadOnlySpan<byte> counter);

    private static Transform Start(string path)
    {
        var cipher = Create<SymmetricAlgorithm>(path, operation[0] == 'a' ? "ManagedAes" : "ManagedCamellia");
        cipher.Key = a;
        if (operation.EndsWith("ecb", StringComparison.Ordinal))
            return Bound<Transform>(cipher, "EncryptBlocks");
        return Bound<Transform>(Bound<CtrMaker>(cipher, "CreateCtr")(b), "Xor");
    }

    private static T Bound<T>(object target, string method) =>
        (T)(object)Delegate.CreateDelegate(typeof(T), target, target.GetType().GetMethod(method));

    private static void Require(bool condition)
    {
        if (!condition)
            throw new CryptographicException("error: a contestant failed at its work");
    }

    private static class OpenSsl
    {
        private const string Library = "libcrypto.so.3";

        public static string Version => Marshal.PtrToStringAnsi(OpenSSL_version(0));

        public static Transform Start()
        {
            IntPtr context = EVP_CIPHER_CTX_new(), cipher = EVP_get_cipherbyname(operation.Replace("-", "-128-"));
            Require(EVP_EncryptInit_ex(context, cipher, IntPtr.Zero, a, b) == 1);
            return (input, output) =>
            {
                ref byte source = ref MemoryMarshal.GetReference(input);
                int status = EVP_EncryptUpdate(context, ref output[0], out int written, ref source, input.Length);
                Require(status == 1 && written == input.Length);
            };
        }

        [DllImport(Library)]
        private static extern IntPtr OpenSSL_version(int kind);

        [DllImport(Library)]
        private static extern IntPtr EVP_CIPHER_CTX_new();

        [DllImport(Library)]
        private static extern IntPtr EVP_get_cipherbyname(string name);

        [DllImport(Library)]
        private static extern int EVP_EncryptInit_ex(
            IntPtr context, IntPtr cipher, IntPtr engine, byte[] key, byte[] iv);

        [DllImport(Library)]
        private static extern int EVP_EncryptUpdate(
            IntPtr context, ref byte output, out int written, ref byte input, int length);
    }
}
