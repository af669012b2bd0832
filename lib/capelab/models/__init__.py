"""Loading, running and training neural models. Only this layer knows of CTranslate2 and Accelerate."""
