# @package _global_
selector: null
