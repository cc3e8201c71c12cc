#!/bin/sh
rm -f ~/Downloads/*.tmp
