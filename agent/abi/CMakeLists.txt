sw_layer(sw_abi)
