#pragma once

// Each launches its kernel if given device memory, and returns the value that the kernel writes.
int fill_by_flag(int *on_device);
int fill_with_cuda(int *on_device);
int fill_with_hip(int *on_device);
