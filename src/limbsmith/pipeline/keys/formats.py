"""PKCS #1, PKCS #8, SEC 1, OpenSSL's DSA form, SubjectPublicKeyInfo and certificates, told apart by their shapes."""

from collections.abc import Sequence

from limbsmith.pipeline.keys import der, kinds, pem
from limbsmith.pipeline.keys.curves import curve_of
from limbsmith.pipeline.keys.der import BITS, INTEGER, OCTETS, OID, SEQUENCE, Element
from limbsmith.pipeline.keys.kinds import Key
from limbsmith.targets.errors import BadInputError

# rsaEncryption, and the two that tie a key to OAEP or PSS.
_RSA = ("1.2.840.113549.1.1.1", "1.2.840.113549.1.1.7", "1.2.840.113549.1.1.10")
_EC, _DSA, _X25519 = "1.2.840.10045.2.1", "1.2.840.10040.4.1", "1.3.101.110"
_OTHER_ALGORITHMS = {
    "1.3.101.111": "an X448",
    "1.3.101.112": "an Ed25519",
    "1.3.101.113": "an Ed448",
    "1.2.840.113549.1.3.1": "a Diffie-Hellman",
    "1.2.840.10046.2.1": "a Diffie-Hellman",
}
# PKCS #3 parameters have the shape of an RSA public key. Their generator is tiny, and their modulus prime.
_LARGEST_USUAL_GENERATOR = 5


def parse_key(structure: Element) -> Key:
    if structure.tag == OID:
        raise BadInputError(pem.PARAMETERS.format("EC"))
    members = structure.members(2)
    tags = tuple(member.tag for member in members)
    if tags[:3] == (INTEGER, SEQUENCE, OCTETS):
        return _pkcs8(members)
    if tags[:2] == (INTEGER, OCTETS):
        return _sec1(members, None)
    if tags[:9] == (INTEGER,) * 9:
        return _rsa_private(structure)
    if tags == (INTEGER,) * 6:
        p, q, g, y, x = (member.integer() for member in members[1:])
        return kinds.dsa_key(p, q, g, y, x)
    if tags == (INTEGER,) * 2:
        n, e = (member.integer() for member in members)
        if e <= _LARGEST_USUAL_GENERATOR and (e == 2 or kinds.is_prime_modulus(n)):
            raise BadInputError(pem.PARAMETERS.format("Diffie-Hellman"))
        return kinds.rsa_public_key(n, e)
    if tags == (SEQUENCE, BITS):
        return _public_key_info(structure)
    if tags == (SEQUENCE, SEQUENCE, BITS):
        return _certificate(members[0])
    raise _wrong_kind(members, tags)


def _wrong_kind(members: Sequence[Element], tags: tuple[int, ...]) -> BadInputError:
    if tags == (SEQUENCE, OCTETS):
        return BadInputError(pem.ENCRYPTED)
    if tags[:3] == (INTEGER,) * 3 and len(tags) <= 5:
        return BadInputError(pem.PARAMETERS.format("DSA or Diffie-Hellman"))
    if tags[:4] == (INTEGER, SEQUENCE, SEQUENCE, OCTETS):
        return BadInputError(pem.PARAMETERS.format("EC"))
    if tags[:2] == (INTEGER, SEQUENCE) and members[0].integer() == 3:
        return BadInputError("it is a PKCS #12 store; `openssl pkcs12 -in FILE -nodes -out PLAIN` gives its key.")
    if tags == (OID, der.FIRST_OPTION):
        return BadInputError(pem.BUNDLE)
    return der.damaged()


def _certificate(signed: Element) -> Key:
    members = signed.members(3)
    if members[0].tag == INTEGER and members[-1].tag == der.FIRST_OPTION and len(members) == 4:
        raise BadInputError(pem.REQUEST)
    # After the version come the serial number, the algorithm, the issuer, the validity, the subject and the key.
    members = members[members[0].tag == der.FIRST_OPTION :]
    if [member.tag for member in members[:6]] != [INTEGER, *[SEQUENCE] * 5]:
        is_dated = any(member.tag in der.TIMES for member in members)
        raise BadInputError(pem.REVOCATIONS) if is_dated else der.damaged()
    return _public_key_info(members[5])


def _algorithm(identifier: Element) -> tuple[str, Element | None]:
    name, *parameters = identifier.members(1)
    oid = name.oid()
    if oid not in (*_RSA, _EC, _DSA, _X25519):
        kind = f"{_OTHER_ALGORITHMS[oid]} key" if oid in _OTHER_ALGORITHMS else f"a key for the algorithm {oid}"
        raise BadInputError(f"it is {kind}; only RSA, EC, DSA and X25519 keys can be converted.")
    return oid, parameters[0] if parameters else None


def _public_key_info(structure: Element) -> Key:
    identifier, key = structure.members(2)[:2]
    oid, parameters = _algorithm(identifier)
    content = key.bit_string()
    if oid in _RSA:
        n, e = der.only(content).members(2)[:2]
        return kinds.rsa_public_key(n.integer(), e.integer())
    if oid == _EC:
        return kinds.ec_key(curve_of(parameters), content, None)
    if oid == _DSA:
        return kinds.dsa_key(*_dsa_parameters(parameters), der.only(content).integer(), None)
    return kinds.x25519_key(content, None)


def _pkcs8(members: Sequence[Element]) -> Key:
    oid, parameters = _algorithm(members[1])
    key = der.only(members[2].content)
    if oid in _RSA:
        return _rsa_private(key)
    if oid == _EC:
        return _sec1(key.members(2), parameters)
    if oid == _DSA:
        return kinds.dsa_key(*_dsa_parameters(parameters), None, key.integer())
    public = next((each.bit_string(each.tag) for each in members if each.tag == der.IMPLICIT_BITS), None)
    return kinds.x25519_key(public, key.expect(OCTETS))


def _rsa_private(structure: Element) -> Key:
    members = structure.members(9)
    if len(members) > 9:
        raise BadInputError("it is an RSA key of more than two primes; only keys of two can be converted.")
    return kinds.rsa_private_key(*(member.integer() for member in members[1:]))


def _sec1(members: Sequence[Element], outer_parameters: Element | None) -> Key:
    options = {member.tag: member.members(1, member.tag)[0] for member in members[2:]}
    inner_parameters, point = options.get(der.FIRST_OPTION), options.get(der.SECOND_OPTION)
    curve = curve_of(outer_parameters or inner_parameters)
    if outer_parameters and inner_parameters and curve_of(inner_parameters) != curve:
        raise kinds.inconsistent("it names two different curves")
    secret = int.from_bytes(members[1].expect(OCTETS), "big")
    return kinds.ec_key(curve, point.bit_string() if point else None, secret)


def _dsa_parameters(parameters: Element | None) -> tuple[int, int, int]:
    if parameters is None or parameters.tag != SEQUENCE:
        raise BadInputError("it is a DSA key without its p, q and g.")
    p, q, g = (member.integer() for member in parameters.members(3)[:3])
    return p, q, g
