sw_layer(sw_core USES sw_abi sw_settings)
sw_agent_code(sw_core)
