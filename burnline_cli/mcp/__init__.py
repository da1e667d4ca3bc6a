"""The MCP server, which gives an agent the answers that the pages give."""
