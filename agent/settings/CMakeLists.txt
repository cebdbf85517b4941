sw_layer(sw_settings USES sw_abi)
