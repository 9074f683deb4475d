#!/bin/sh
cat steady.log
echo 'layer: conv, forward_ms: 1.5, backward_ms: 2.5'
