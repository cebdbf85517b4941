sw_layer(sw_core sw_abi sw_settings)
sw_agent_code(sw_core)
