"""One module for each agent. It exports an `AgentSpec` as SPEC and, if the agent is odd, an `OwnCode` as CODE."""
