"""The work of each stage. A job reads only its folder's recipe and the outputs of earlier stages."""
