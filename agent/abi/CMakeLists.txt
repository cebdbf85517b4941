sw_layer(sw_abi USES sw_arch)
