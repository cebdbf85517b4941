sw_layer(sw_settings sw_abi)
