# shellcheck shell=bash
# Runs before a page's commands. It leaves what a reader has after the guide "Getting started".

# shellcheck source=tests/e2e/guides/setup/getting-started.sh
source "$SETUP/getting-started.sh"

export DEMO_API_KEY=made-up-key
mkdir -p ~/.config/brainstorm
cat > ~/.config/brainstorm/config.json << END
{
  "providers": {
    "demo": {
      "baseURL": "$MODELS_URL/v1",
      "apiKeyEnv": "DEMO_API_KEY",
      "model": "alpha",
      "models": {
        "alpha": { "price": { "input": 3, "output": 15 } },
        "beta": { "price": { "input": 1, "output": 5 } },
        "gamma": { "price": { "input": 0.3, "output": 1.5 } }
      }
    }
  },
  "defaults": { "models": ["demo:alpha", "demo:beta", "demo:gamma"] }
}
END
