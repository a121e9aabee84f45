"""CEL selectors answer as they do in Kubernetes."""

import subprocess
import sys

import pytest

from reckon.connectors.dialects import dra
from reckon.engine.devices.cel import Fault, Selectors
from tests.devices.scene import DRIVER, device, pool


def a100(**more):
    attributes = {"model": "A100-SXM4", "index": 2, "ecc": True, "numa": [1, 0], **more}
    attributes |= {"version": {"version": "8.0.0+b7"}, "pci.example.com/root": "pci0"}
    capacity = {"memory": {"value": "40Gi"}, "share": {"value": "500m"}}
    published = pool([device("gpu-0", fields={"capacity": capacity}, **attributes)])
    return dra.normalize_slice(published).devices[0]


def verdict(expression, selectors=None, of=None):
    expression = expression.replace("@A", f"device.attributes['{DRIVER}']")
    expression = expression.replace("@C", f"device.capacity['{DRIVER}']")
    return (Selectors() if selectors is None else selectors).verdict(
        expression, DRIVER, of or a100()
    )


TRUE = r"""
device.driver == "gpu.example.com" && !device.allowMultipleAllocations // a comment with ' and (
@A.model.lowerAscii().matches(r'^a100-\w+$') && @A['index'] in [1, 2] && @A.ecc
device.attributes['pci.example.com'].root == '''pci0'''
@C.memory == quantity('40960Mi') && @C.memory != quantity('40G')
@C.memory.compareTo(quantity('9Gi')) > 0 && @C.share.isLessThan(quantity('1'))
@C.share.add(@C.share).asInteger() == 1 && !@C.share.isInteger() && sign(@C.share.sub(1)) == -1
@C.share.asApproximateFloat() < 1 && 1 < 1.5 && @A.index > 1.5
quantity('1e3') == quantity('1k') && isQuantity('1Ei') && !isQuantity('1 GB')
@A.version == semver('8.0.0') && @A.version.major() == 8 && @A.version != '8.0.0'
@A.version.isGreaterThan(semver('8.0.0-rc.1')) && @A.version.isLessThan(semver('10.0.0'))
semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10'))
semver('1.0.0-9').isLessThan(semver('1.0.0-a'))
semver('v01.2', true) == semver('1.2.0') && !isSemver('1.2') && isSemver('1.2', true)
size(device.attributes['other.example.com']) == 0 && !('other.example.com' in device.attributes)
!has(device.attributes['other.example.com'].x) && !has(device.attributes.other)
size(device.capacity['other' + '.example.com']) == 0 && size(device.attributes.other) == 0
device.attributes[device.driver].index == 2 && @A['in' + 'dex'] == 2
cel.bind(all, device.attributes, size(all['other.example.com']) == 0 && all[device.driver].ecc)
cel.bind(d, device, cel.bind(g, d.attributes['gpu.example.com'], has(g.ecc) ? g.ecc : g.index < 2))
cel.bind(g, @A, size(g) == 5 && cel.bind(g, {'x': 1}, g.x == 1))
[{'attributes': {'x': 1}}].all(device, device.attributes['x'] == 1)
@A.?nope.orValue(7) == 7 && @A[?'ecc'].hasValue() && [?@A.?nope, 1] == [1]
'ecc' in @A && !('nope' in @A) && 'e' + 'cc' in @A
@A.nope == 1 || true
@A.map(k, k) == ['ecc', 'index', 'model', 'numa', 'version']
@A.filter(k, k > 'j')[0] == 'model' && @A.map(k, k < 'j', k + '!') == ['ecc!', 'index!']
@A.transformList(k, v, k)[1] == 'index' && [5, 6].transformList(i, v, i > 0, v) == [6]
@A.exists(k, v, k == 'index' && v == 2) && [5].all(i, v, i == 0) && [5].existsOne(i, v, v == 5)
[0.5, 1.0].sum() == 1.5 && sets.contains([1, 2], [2])
@A.numa.includes(0) && @A.index.includes(2) && !@A.numa.includes(2) && !@A.numa.isSorted()
@A.numa.min() == 0 && @A.numa.max() == 1 && @A.numa.sum() == 1 && [].sum() == 0
[7, 8, 7].indexOf(7) == 0 && [7, 8, 7].lastIndexOf(7) == 2 && [7].indexOf(9) == -1
@A.model.indexOf('-') == 4 && @A.model.split('-')[1] == 'SXM4' && '%d'.format([1]) == '1'
@A.model.find('([A-Z])[(0-9]+') == 'A100' && @A.model.findAll('[0-9]+') == ['100', '4']
@A.model.findAll('[0-9]', 2) == ['1', '0'] && @A.model.find('z') == ''
cidr('10.0.0.0/8').containsIP('10.1.2.3') && ip('::1').isLoopback() && !isIP('10.1')
cidr('10.1.2.3/8').masked() == cidr('10.0.0.0/8') && !cidr('10.0.0.0/9').containsCIDR('10.0.0.0/8')
string(ip('2001:DB8::1')) == '2001:db8::1' && string(cidr('10.1.2.3/8')) == '10.1.2.3/8'
string(@A.index) == '2' && string(b'ice') == 'ice' && string(1.5) + string(true) == '1.5true'
'axxb'.findAll('x*') == ['', 'xx', ''] && 'ab'.findAll('z') == [] && ''.findAll('x*') == ['']
'a1b2'.findAll('([a-z])([0-9])') == ['a1', 'b2'] && 'axxb'.findAll('x*', 2) == ['', 'xx']
isCIDR('::/0') && ['+8', '08', ' 8', '1_0', '33', ''].all(n, !isCIDR('10.0.0.0/' + n))
isSemver('1.0.0+a.01') && ['0+a..b', '0+.', '18446744073709551616'].all(n, !isSemver('1.0.' + n))
ip('10.0.0.1').isGlobalUnicast() && ip('fd00::1').isGlobalUnicast()
['255.255.255.255', '224.0.0.1', 'fe80::1', '::1', '::'].all(a, !ip(a).isGlobalUnicast())
ip('224.0.0.9').isLinkLocalMulticast() && ip('ff12::1').isLinkLocalMulticast()
!ip('224.0.1.1').isLinkLocalMulticast() && !ip('ff05::1').isLinkLocalMulticast()
ip.isCanonical('2001:db8::1') && !ip.isCanonical('2001:DB8::1')
optional.unwrap([@A.?index, @A.?nope]) == [2] && [@A.?nope, @A.?ecc].unwrapOpt() == [true]
"""


@pytest.mark.parametrize("expression", TRUE.strip().splitlines())
def test_an_expression_holds_and_its_negation_does_not(expression):
    assert verdict(expression) is True
    assert verdict(f"!({expression}\n)") is False


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("@A.nope == 1", "nope"),
        ("device.attributes['other.example.com'].x", '"x"'),
        ("@A.version == '8.0.0'", "use semver()"),
        ("@A.model", "not true or false"),
        ("@A.?ecc", "not true or false"),
        ("@A.index / 0 == 1", "divide by zero"),
        ("@A.version.compareTo(quantity('1')) > 0", "expected a version"),
        ("quantity('lots') == @C.memory", "not a quantity"),
        ("[@A.?index].sum() == 2", "overload"),
        ("lists.range(20000).all(x, true)", "budget"),
    ],
)
def test_an_error_is_never_taken_for_a_verdict(expression, words):
    fault = verdict(expression)
    assert isinstance(fault, Fault)
    assert fault.compiles
    assert words in fault.text


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("isURL(@A.model)", "isURL is not defined"),
        ("@A.version >= semver('1.0.0')", "compareTo"),
        ("reckon_sum([optional.of(1)]) == 1", "reserved"),
        ("@A.transformMap(k, v, v).ecc", "transformMap is not defined"),
        ("(true", "brackets"),
        ("true) || (true", "brackets"),
        ("1 +", "Syntax error"),
        ("device.", "dot"),
        ("", "missing"),
        ("(" * 1000 + ")" * 1000, "nests"),
        ("true || " * 2000 + "true", "longer"),
    ],
    ids=lambda text: text[:20],
)
def test_what_cannot_be_compiled_says_why(expression, words):
    fault = verdict(expression)
    assert not fault.compiles
    assert words in fault.text


@pytest.mark.parametrize(
    ("expression", "evaluations"),
    [
        ("@A.index == 2", 1),
        ("cel.bind(g, @A, 'ecc' in g && g.?index.hasValue())", 1),
        ("@A.uuid != ''", 20),
        ("size(@A) > 0", 20),
    ],
)
def test_devices_that_differ_only_in_what_is_not_read_share_a_verdict(expression, evaluations):
    selectors = Selectors()
    assert all(verdict(expression, selectors, a100(uuid=f"GPU-{i}")) is True for i in range(20))
    assert len(selectors) == evaluations


def test_cel_is_not_loaded_until_a_selector_needs_it():
    program = "import sys, reckon.engine.devices; sys.exit('cel_expr_python' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
