sw_layer(sw_detect USES sw_abi sw_settings m)
