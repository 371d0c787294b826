from graphstep.compat.agents import remember_agents

remember_agents()
