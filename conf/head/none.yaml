# @package _global_
head: null
