//! Every symbol of the driver, implemented or not.
