"""Distinguishes MCP servers from clients, managers and bridges that only mention MCP."""

import re

from attrs import evolve

from capscout.core.candidate import Candidate, Kind, McpRole

_MCP = r"(?:mcp|model context protocol(?: mcp)?)"
# The first matching pattern wins: "a manager for MCP servers" also contains "MCP servers".
_ROLES = (
    (
        McpRole.MANAGER,
        rf"\b{_MCP} (?:servers? )?(?:manager|management|installer|marketplace|registry)\b"
        rf"|\b(?:manag|install|configur)(?:e|es|ing|ers?|s)?(?: \w+){{0,3}} {_MCP} servers\b"
        r"|mcp ?(?:服务器|服务)? ?(?:管理|市场)|管理 ?mcp",
    ),
    (
        McpRole.BRIDGE,
        rf"\b{_MCP} (?:to \w+ )?(?:bridge|proxy|gateway|router)\b"
        rf"|\b(?:bridg(?:e|es|ing)|proxy|gateway)(?: \w+){{0,3}} {_MCP}\b|mcp ?(?:桥|网关|代理)",
    ),
    (
        McpRole.SERVER,
        rf"(?<!for )(?<!to )(?<!any )(?<!to an )(?<!for an )\b{_MCP} server\b"
        rf"|\bserver (?:for|implementing) (?:the )?{_MCP}\b|mcp ?服务",
    ),
    (
        McpRole.CLIENT,
        rf"\b{_MCP} client\b|\b(?:client|connects?|connecting)(?: \w+){{0,4}} {_MCP}\b|mcp ?客户端",
    ),
)
_MENTION = r"(?<![a-z])(?:mcp|model context protocol)(?![a-z])"
# A skill, agent or tool does not become a server because its description mentions one.
_NEVER_SERVERS = (Kind.SKILL, Kind.AGENT, Kind.TOOL)


def classified(candidate: Candidate) -> Candidate:
    """Return a copy with `mcp_role` set. Only a server gets, or keeps, the kind `mcp`."""
    role = _role(candidate)
    if role is McpRole.SERVER:
        kind = Kind.MCP
    else:
        kind = Kind.PLUGIN if candidate.kind is Kind.MCP else candidate.kind
    if (kind, role) == (candidate.kind, candidate.mcp_role):
        return candidate
    return evolve(candidate, kind=kind, mcp_role=role)


def _role(candidate: Candidate) -> McpRole | None:
    if candidate.mcp_role not in (None, McpRole.UNKNOWN):
        return candidate.mcp_role
    claims_mcp = candidate.kind is Kind.MCP
    if candidate.id.startswith("mcp:") or (claims_mcp and candidate.endpoint):
        return McpRole.SERVER
    # Tags come last, since authors add every tag that might be searched for.
    texts = [f"{candidate.name} . {candidate.description[:1000]}", " . ".join(candidate.tags)]
    texts = [re.sub(r"[^\w.]+|_", " ", text.lower()) for text in texts]
    if not claims_mcp and not re.search(_MENTION, " ".join(texts)):
        return candidate.mcp_role
    for text in texts:
        for role, pattern in _ROLES:
            if re.search(pattern, text):
                cannot_be_server = role is McpRole.SERVER and candidate.kind in _NEVER_SERVERS
                return McpRole.UNKNOWN if cannot_be_server else role
    has_server_name = re.search(r"[-_]mcp$|^@modelcontextprotocol/server-", candidate.name.lower())
    return McpRole.SERVER if claims_mcp and has_server_name else McpRole.UNKNOWN
