# @package _global_
external: null
