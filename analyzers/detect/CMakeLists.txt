sw_layer(sw_detect sw_abi sw_settings m)
