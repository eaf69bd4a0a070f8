/* Asking the types of operations and handles for their subjects, and making text of the answers. */
#ifndef PIER_INSPECT_SUBJECT_H
#define PIER_INSPECT_SUBJECT_H

#include "loop/op.h"

enum { PIER__SUBJECT_SIZE = 321 };

/* These two functions only collect pointers. They make no system call. */
pier__subject pier__subject_of_handle(pier__handle *handle);
pier__subject pier__subject_of_op(const pier_loop *loop, const pier__op *op);

/* Writes the text of a subject. For a socket, this asks the OS for the address. */
void pier__subject_format(pier_loop *loop, const pier__subject *subject, pier_time now,
                          char into[PIER__SUBJECT_SIZE]);

#endif
