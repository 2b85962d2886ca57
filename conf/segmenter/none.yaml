# @package _global_
segmenter: null
