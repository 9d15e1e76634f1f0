"""The rules as pure functions: nothing here opens a connection."""

import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medalbench.core.errors import UsageError
from medalbench.gateway.policy import parse_network

INWARD = ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "100.64.0.0/10"]
INWARD += ["0.0.0.0/8", "224.0.0.0/4", "240.0.0.0/4"]
INWARD_V6 = ["::1/128", "::/128", "fe80::/10", "fc00::/7", "fec0::/10", "ff00::/8", "64:ff9b:1::/48"]
PUBLIC = "93.184.216.34"


def addresses(networks):
    return st.one_of([st.ip_addresses(network=network) for network in networks])


@given(addresses(INWARD), st.sampled_from(["open", "*.example.org"]))
def test_no_spelling_of_an_inward_address_passes(address, network):
    tunnelled = ipaddress.IPv6Address(0x2002 << 112 | int(address) << 80)
    for spelling in (address, f"::ffff:{address}", f"::{address}", f"64:ff9b::{address}", tunnelled):
        assert not parse_network(network).allows_address("a.example.org", 80, str(spelling))


@given(addresses(INWARD_V6))
def test_no_inward_ipv6_address_passes(address):
    assert not parse_network("open").allows_address("example.org", 80, str(address))


@pytest.mark.parametrize("address", [PUBLIC, f"64:ff9b::{PUBLIC}", "2606:2800:220:1::1"])
def test_a_public_address_passes_unless_it_is_the_machines_own(address):
    assert parse_network("open").allows_address("example.org", 443, address)
    assert not parse_network("open").allows_address("example.org", 443, address, {address})
    assert not parse_network("none").allows_address("example.org", 443, address)


def test_a_host_that_the_user_names_may_be_private():
    assert parse_network("open,mirror:8080").allows_address("mirror", 8080, "10.0.0.5")
    assert not parse_network("open,mirror:8080").allows_address("mirror", 22, "10.0.0.5")


@pytest.mark.parametrize(
    ("host", "allowed"),
    [("a.org", True), ("x.a.org", False), ("a.org.evil.org", False), ("x.y.b.org", True), ("evilb.org", False)],
)
def test_names_match_whole(host, allowed):
    assert parse_network("HTTPS://A.org/simple, *.b.org").allows_host(host, 443) is allowed


@pytest.mark.parametrize("text", ["none", "open", "a.org,*.b.org:443", "open,[::1]:80,localhost"])
def test_a_policy_prints_as_it_is_typed(text):
    assert str(parse_network(text)) == text


def test_the_flag_that_would_allow_refused_hosts():
    assert parse_network("none").allowing(["a.org", "::1", "$(x)"]) == "a.org,[::1]"
    assert parse_network("a.org").allowing(["b.org", "a.org"]) == "a.org,b.org"


@pytest.mark.parametrize("text", ["", "none,a.org", "*", "a.org:99999", "10.0.0.0/8", "opne", "host", "all"])
def test_a_wrong_policy_is_refused(text):
    with pytest.raises(UsageError):
        parse_network(text)
