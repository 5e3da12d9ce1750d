# shellcheck shell=bash
# The reader of this guide has an older server in their editor.

mkdir -p ~/.cursor
cat > ~/.cursor/mcp.json << 'END'
{"mcpServers": {"brainstorm": {"command": "npx", "args": ["-y", "brainstorm-mcp"], "env": {"BRAINSTORM_TIMEOUT_MS": "120000"}}}}
END
